"""Starting weights and the optimiser for a small DiT trained from nothing."""

from collections.abc import Iterable
from typing import Any

import torch
from einops import rearrange
from torch import Tensor, nn


@torch.no_grad()
def initialise(dit: Any) -> None:
    """The host's layers leave their weights unset. The head starts at zero: no change."""
    for name, weight in dit.named_parameters():
        if name.endswith("bias") or name.startswith(("head.", "time_projection.", "fusion.")):
            weight.zero_()
        elif weight.ndim == 1:
            weight.fill_(1)
        elif name.endswith("modulation"):
            weight.zero_()
            weight[:, 2::3] = 0.5  # The gates on attention and the feed-forward layer.
        else:
            weight.normal_(0, weight[0].numel() ** -0.5)
    dit.text_embedding[0].weight.normal_()
    for block in dit.blocks:
        block.cross_attn.o.weight.mul_(0.2)
        # Under RoPE, a bias that queries and keys share makes a head look at its neighbours. Each
        # head starts with another reach; learning this from nothing takes much of a short run.
        attention = block.self_attn
        reach = torch.linspace(0.5, 2.5, attention.num_heads)
        bias = rearrange(reach[:, None].expand(-1, attention.head_dim), "head d -> (head d)")
        attention.q.bias.copy_(bias)
        attention.k.bias.copy_(bias)


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised. torch's own works in bfloat16, which most CPUs only emulate."""

    def __init__(self, matrices: Iterable[Tensor], lr: float) -> None:
        super().__init__(matrices, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 0.05)
                update = _orthogonalise(weight.grad.lerp(momentum, 0.95).flatten(1))
                # Scaled to the size of an AdamW step, so that both take one learning rate.
                weight.mul_(1 - 0.02 * group["lr"])
                weight.sub_(
                    update.view_as(weight), alpha=group["lr"] * 0.2 * max(update.shape) ** 0.5
                )


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, with the coefficients of Jordan et al.'s Muon."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    x: Tensor = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def _is_hidden_matrix(name: str, weight: Tensor) -> bool:
    return name.startswith(("blocks.", "patch_embedding.")) and weight.ndim in (2, 5)


def make_optimisers(model: nn.Module, lr: float) -> list[torch.optim.Optimizer]:
    """Muon for the hidden layers' matrices, AdamW for everything else that is being trained."""
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    matrices = [name for name in trained if _is_hidden_matrix(name, trained[name])]
    rest = [weight for name, weight in trained.items() if name not in matrices]
    adam = torch.optim.AdamW(rest, lr / 2, betas=(0.9, 0.98), weight_decay=0, fused=True)
    return [adam, Muon([trained[name] for name in matrices], lr)] if matrices else [adam]


def learning_rate_factor(step: int, steps: int) -> float:
    """A short warm-up, a plateau, and a straight fall over the last 40%."""
    return min((step + 1) / min(50, steps), 1, (steps - step) / (0.4 * steps))
