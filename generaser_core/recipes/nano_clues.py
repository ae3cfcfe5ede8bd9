"""How a frame differs from its clean plate, in the terms that nano learns from fastest.

A large DiT would work these maps out for itself. They say where something differs and whether it
hangs together with the object; whose shadow it is, and what to do about it, is left to the model.
"""

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor

CLUES = 7


def clues(reference: Tensor, mask: Tensor, plate: Tensor) -> Tensor:
    reference, mask, plate = (
        rearrange(x, "b c 1 h w -> b c h w") for x in (reference, mask, plate)
    )
    # In the logarithm a shadow is the same step on any ground, and has no colour.
    frame, plate = (torch.log(x + 1.2) for x in (reference, plate))
    outside = 1 - mask
    ratio = (plate - frame) * outside
    darker = ratio.mean(dim=1, keepdim=True)
    tinted = (ratio - darker).abs().mean(dim=1, keepdim=True)
    # What no neighbour in the plate explains is not merely blur or a slight misalignment.
    beyond = torch.maximum(frame - _brightest(plate), -_brightest(-plate) - frame).relu()
    unexplained = beyond.mean(dim=1, keepdim=True) * outside
    shade = (darker - 2 * tinted).relu()
    maps = [
        _squash(darker),
        _squash(2 * tinted),
        _squash(unexplained),
        _reached(mask, _squash(unexplained + ratio.abs().mean(dim=1, keepdim=True) / 3), 0.98),
        _reached(mask, _squash(shade), 0.99),
        _reached(mask, _squash((-darker).relu()), 0.98),
        _reached(mask, torch.full_like(mask, 2), 0.92),
    ]
    return rearrange(torch.cat(maps, dim=1), "b c h w -> b c 1 h w")


def _squash(difference: Tensor) -> Tensor:
    """Faint differences count nearly as much as strong ones."""
    return 2 * difference / (difference.abs() + 0.12)


def _brightest(image: Tensor) -> Tensor:
    """A 3x3 maximum, which is several times faster on a CPU than max_pool2d."""
    padded = F.pad(image, (1, 1, 1, 1), mode="replicate")
    rows = torch.maximum(torch.maximum(padded[..., :-2], padded[..., 2:]), padded[..., 1:-1])
    return torch.maximum(torch.maximum(rows[..., :-2, :], rows[..., 2:, :]), rows[..., 1:-1, :])


def _reached(mask: Tensor, passable: Tensor, fade: float) -> Tensor:
    """How strongly each pixel is joined to the mask by a path through `passable` pixels."""
    reach = 2 * F.max_pool2d(mask, 2)
    limit = torch.maximum(F.max_pool2d(passable, 2), _brightest(reach))
    for _ in range(40):
        reach = torch.maximum(reach, torch.minimum(fade * _brightest(reach), limit))
    return torch.minimum(F.interpolate(reach, scale_factor=2), passable)
