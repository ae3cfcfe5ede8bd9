"""Late steps on only the tokens that changed, and their surroundings.

The chosen patches are packed into one row before the DiT embeds them, and keep their own rotary
positions. So every part of a Wan runs on fewer tokens, even VACE's blocks, which have no hook.
"""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from einops import rearrange, reduce, repeat
from torch import Tensor

from .denoiser import Options

# The keyword under which a pass carries its tokens to `run_focused`.
TOKENS = "generaser_tokens"
# A token has changed if it is this many times further from the source than the quiet ones are,
# and by more than FAINTEST, in the model's normalised space.
STANDS_OUT, FAINTEST = 3.0, 0.01
# In tokens along time, height and width.
SURROUNDINGS = (1, 2, 2)
PATCHES = "(t p) (h q) (w r)"
Patch = tuple[int, int, int]


class Focus(NamedTuple):
    """`tokens` are indices, [batch, n], and `cells` marks the same places in the latent."""

    tokens: Tensor
    cells: Tensor


def find_focus(clean: Tensor, reference: Tensor, mask: Tensor, patch: Patch) -> Focus:
    """From the estimate `clean` of the result. The mask's own tokens are always in."""
    change, covered = (
        reduce(x.float(), f"b c {PATCHES} -> b t h w", "mean", **_axes(patch))
        for x in ((clean - reference).abs(), mask)
    )
    # The lower quartile, since the change may fill most of a tight crop.
    quiet = change.flatten().quantile(0.25)
    changed = (change > STANDS_OUT * quiet + FAINTEST) | (covered > 0)
    kernel = [2 * reach + 1 for reach in SURROUNDINGS]
    padding = [reach for reach in reversed(SURROUNDINGS) for _ in range(2)]
    near = F.max_pool3d(F.pad(changed.float(), padding), kernel, stride=1).flatten(1)
    # A batch needs one length, so an item with fewer takes its next most changed tokens too.
    count = max(int(near.sum(dim=1).max()), 1)
    tokens = (near + change.flatten(1).tanh() / 2).topk(count).indices.sort().values
    chosen = torch.zeros_like(near, dtype=torch.bool).scatter(1, tokens, True).view(change.shape)
    return Focus(tokens, repeat(chosen, f"b t h w -> b 1 {PATCHES}", **_axes(patch)))


def run_focused(
    executor: Any,
    x: Tensor,
    timestep: Tensor,
    text: Tensor | None,
    clip_fea: Tensor | None,
    time_dim_concat: Tensor | None,
    options: Options,
    **kwargs: Any,
) -> Any:
    """The innermost wrapper, so a cache round it sees whole latents. Other tokens come out as 0."""
    if (tokens := kwargs.pop(TOKENS, None)) is None:
        return executor(x, timestep, text, clip_fea, time_dim_concat, options, **kwargs)
    network, size = executor.class_obj, x.shape[2:]
    patch = network.patch_size
    # LD-CFG's branches come as one batch.
    tokens = repeat(tokens, "b n -> (branch b) n", branch=len(x) // len(tokens))
    if "vace_context" in kwargs:
        contexts = [_pack(context, tokens, patch) for context in kwargs["vace_context"].unbind(1)]
        kwargs["vace_context"] = torch.stack(contexts, dim=1)
    freqs = network.rope_encode(*size, device=x.device, dtype=x.dtype, transformer_options=options)
    kwargs |= {"clip_fea": clip_fea, "freqs": freqs[0, tokens], "transformer_options": options}
    row = network.forward_orig(_pack(x, tokens, patch), timestep, text, **kwargs)
    return _unpack(row, tokens, patch, size)


def _pack(latent: Tensor, tokens: Tensor, patch: Patch) -> Tensor:
    patches = rearrange(latent, f"b c {PATCHES} -> b (t h w) c p q r", **_axes(patch))
    return rearrange(patches[_items(tokens), tokens], "b n c p q r -> b c p q (n r)")


def _unpack(row: Tensor, tokens: Tensor, patch: Patch, size: torch.Size) -> Tensor:
    t, h, w = (side // step for side, step in zip(size, patch, strict=True))
    patches = row.new_zeros(len(row), t * h * w, row.shape[1], *patch)
    patches[_items(tokens), tokens] = rearrange(row, "b c p q (n r) -> b n c p q r", r=patch[2])
    return rearrange(patches, f"b (t h w) c p q r -> b c {PATCHES}", t=t, h=h)


def _items(tokens: Tensor) -> Tensor:
    return torch.arange(len(tokens), device=tokens.device)[:, None]


def _axes(patch: Patch) -> dict[str, int]:
    return dict(zip("pqr", patch, strict=True))
