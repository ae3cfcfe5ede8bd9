"""Runs the branches through the host's WanModel. Training and sampling both come through here."""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import torch
from comfy.ldm.modules.attention import attention_pytorch
from torch import Tensor, nn

from .branches import Branch, Conditions

TIMESTEPS = 1000
# The host's caches tell passes apart by these.
BRANCH_IDS = {branch: uuid.uuid4() for branch in Branch}
Options = dict[str, Any]
Block = Callable[[Options], Options]
BlockWrapper = Callable[[Block, Options], Options]


class Parameterisation(Protocol):
    """How a model family reads its conditions, and what its output means."""

    def dit_input(self, x: Tensor, sigma: Tensor, conditions: Conditions) -> Tensor: ...

    def clues(self, conditions: Conditions) -> Tensor:
        """More input channels, from the video alone. Without m and x_m they are all zero."""

    def velocity(
        self, output: Tensor, x: Tensor, sigma: Tensor, conditions: Conditions
    ) -> Tensor: ...


@dataclass(frozen=True)
class Denoiser:
    """`dit` is called as WanModel.forward is, and `options` are its transformer_options.

    `clues` are the family's for the conditions that will be given, if they are known already.
    """

    dit: Callable[..., Tensor]
    fusion: nn.ModuleList | None
    family: Parameterisation
    options: Options
    clues: Tensor | None = None

    def branch_velocity(
        self, x: Tensor, sigma: Tensor, given: Conditions, branch: Branch
    ) -> Tensor:
        inputs, text = self._branch_inputs(x, sigma, given, [branch])
        output = self._run(inputs, sigma, text, uuids=[BRANCH_IDS[branch]])
        return self.family.velocity(output, x, sigma, given.seen_by(branch))

    def output(self, x: Tensor, sigma: Tensor, seen: Conditions) -> Tensor:
        """One pass of the DiT."""
        inputs = self.family.dit_input(x, sigma, seen), self.family.clues(seen)
        return self._run(torch.cat(inputs, dim=1), sigma, seen.text)

    def fused_output(self, x: Tensor, sigma: Tensor, given: Conditions) -> Tensor:
        """Eq. 8: the three branches as one batch, fused in every block; the last is the result."""
        assert self.fusion is not None
        inputs, text = self._branch_inputs(x, sigma, given, Branch)
        fused = wrap_blocks(self.options, (partial(_fused_block, fusion) for fusion in self.fusion))
        output = self._run(inputs, torch.cat([sigma] * len(Branch)), text, **fused)
        return output.chunk(len(Branch))[-1]

    def _branch_inputs(
        self, x: Tensor, sigma: Tensor, given: Conditions, branches: Iterable[Branch]
    ) -> tuple[Tensor, Tensor]:
        """The video and the text of these branches, as one batch."""
        clues = self.family.clues(given) if self.clues is None else self.clues
        videos, texts = [], []
        for branch in branches:
            seen = given.seen_by(branch)
            own = torch.zeros_like(clues) if branch is Branch.TEXT else clues
            videos.append(torch.cat([self.family.dit_input(x, sigma, seen), own], dim=1))
            texts.append(seen.text)
        return torch.cat(videos), torch.cat(texts)

    def _run(self, inputs: Tensor, sigma: Tensor, text: Tensor, **options: Any) -> Tensor:
        options = with_fast_attention(self.options | options, inputs.device)
        return self.dit(inputs, sigma * TIMESTEPS, text, transformer_options=options)


def _fused_block(fusion: nn.Module, block: Block, args: Options) -> Options:
    """Eq. 4, a branch at a time to save memory."""
    outputs = []
    # Positions are shared by the batch, unless each item runs on tokens of its own.
    batched = ["img", "txt", "vec"] + ["pe"] * (len(args["pe"]) > 1)
    for branch in Branch:
        own = args | {key: args[key].chunk(len(Branch))[branch.value] for key in batched}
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
