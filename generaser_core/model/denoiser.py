"""Runs the branches through the host's WanModel. Training and sampling both come through here."""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import torch
from comfy.ldm.modules.attention import attention_pytorch
from torch import Tensor, nn

from .branches import Branch, Conditions, batch_conditions
from .guidance import Guidance, mc_cfg

TIMESTEPS = 1000
# The host's caches tell passes apart by these.
BRANCH_IDS = {branch: uuid.uuid4() for branch in Branch}
Options = dict[str, Any]
Block = Callable[[Options], Options]
BlockWrapper = Callable[[Block, Options], Options]


class Parameterisation(Protocol):
    """How a model family reads its conditions, and what its output means."""

    def dit_input(self, x: Tensor, sigma: Tensor, conditions: Conditions) -> Tensor: ...

    def velocity(
        self, output: Tensor, x: Tensor, sigma: Tensor, conditions: Conditions
    ) -> Tensor: ...


@dataclass(frozen=True)
class Denoiser:
    """`dit` is called as WanModel.forward is, and `options` are its transformer_options."""

    dit: Callable[..., Tensor]
    fusion: nn.ModuleList | None
    family: Parameterisation
    options: Options

    def velocity(self, x: Tensor, sigma: Tensor, given: Conditions, guidance: Guidance) -> Tensor:
        """The guided velocity at x."""

        def of_branch(branch: Branch) -> Tensor:
            seen = given.seen_by(branch)
            output = self.output(x, sigma, seen, uuids=[BRANCH_IDS[branch]])
            return self.family.velocity(output, x, sigma, seen)

        match guidance.resolve(self.fusion is not None):
            case "ld_cfg":
                return self.family.velocity(self.fused_output(x, sigma, given), x, sigma, given)
            case "mc_cfg":
                return mc_cfg(of_branch, guidance.mask_scale, guidance.text_scale)
            case _:
                return of_branch(Branch.FULL)

    def output(self, x: Tensor, sigma: Tensor, seen: Conditions, **options: Any) -> Tensor:
        """One pass of the DiT."""
        options = with_fast_attention(self.options | options, x.device)
        inputs = self.family.dit_input(x, sigma, seen)
        return self.dit(inputs, sigma * TIMESTEPS, seen.text, transformer_options=options)

    def fused_output(self, x: Tensor, sigma: Tensor, given: Conditions) -> Tensor:
        """Eq. 8: the three branches as one batch, fused in every block; the last is the result."""
        assert self.fusion is not None
        output = self.output(
            torch.cat([x] * len(Branch)),
            torch.cat([sigma] * len(Branch)),
            batch_conditions([given.seen_by(branch) for branch in Branch]),
            **wrap_blocks(self.options, (partial(_fused_block, fusion) for fusion in self.fusion)),
        )
        return output.chunk(len(Branch))[Branch.FULL]


def _fused_block(fusion: nn.Module, block: Block, args: Options) -> Options:
    """Eq. 4, a branch at a time to save memory."""
    outputs = []
    for branch in Branch:
        own = args | {key: args[key].chunk(len(Branch))[branch] for key in ("img", "txt", "vec")}
        if branch is not Branch.FULL:
            # Fusion never feeds these branches, so stage II has nothing to learn through them.
            own["img"] = own["img"].detach()
        outputs.append(block(own)["img"])
    text, mask, full = outputs
    return {"img": torch.cat([text, mask, fusion(text, mask, full)])}


def wrap_blocks(options: Options, wrappers: Iterable[BlockWrapper]) -> Options:
    """The option that puts a wrapper round each block, and round any patch already in its slot."""
    replaced = options.get("patches_replace", {})
    blocks = dict(replaced.get("dit", {}))
    for index, wrapper in enumerate(wrappers):
        slot = ("double_block", index)
        blocks[slot] = partial(_wrapped_block, wrapper, blocks.get(slot))
    return {"patches_replace": replaced | {"dit": blocks}}


def _wrapped_block(wrapper: BlockWrapper, earlier: Any, args: Options, host: Options) -> Options:
    return wrapper((lambda own: earlier(own, host)) if earlier else host["original_block"], args)


def with_fast_attention(options: Options, device: torch.device) -> Options:
    """On a CPU the host picks sub-quadratic attention, which is several times slower than SDPA."""
    return {"optimized_attention_override": _sdpa} | options if device.type == "cpu" else options


def _sdpa(_host_choice: Any, *args: Any, **kwargs: Any) -> Any:
    return attention_pytorch(*args, **kwargs)
