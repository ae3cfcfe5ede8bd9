"""How a frame differs from its plate and its echo, in the terms that nano learns from fastest.

A large DiT would work these maps out for itself. They say where something differs and whether it
hangs together with the object; whose shadow it is, and what to do about it, is left to the model.
"""

import torch
import torch.nn.functional as F
from einops import rearrange, repeat
from torch import Tensor

CLUES, TRAITS = 13, 5
# So many of the object's pixels stand for its colours.
PALETTE = 10


def clues(reference: Tensor, mask: Tensor, plate: Tensor, echo: Tensor) -> Tensor:
    reference, mask, plate, echo = (
        rearrange(x, "b c 1 h w -> b c h w") for x in (reference, mask, plate, echo)
    )
    likeness = _likeness(reference, mask, plate)
    echoed, stray = _against_echo(reference - plate, echo)
    # In the logarithm a shadow is the same step on any ground, and has no colour.
    frame, plate = (torch.log(x + 1.2) for x in (reference, plate))
    outside = 1 - mask
    ratio = (plate - frame) * outside
    darker = ratio.mean(dim=1, keepdim=True)
    tinted = _strength(ratio - darker)
    # What no neighbour in the plate explains is not merely blur or a slight misalignment.
    beyond = torch.maximum(frame - _brightest(plate), -_brightest(-plate) - frame).relu()
    unexplained = beyond.mean(dim=1, keepdim=True) * outside
    shade = (darker - 2 * tinted).relu()
    maps = [
        _squash(darker),
        _squash(2 * tinted),
        _squash(unexplained),
        _reached(mask, _squash(unexplained + _strength(ratio) / 3), 0.98),
        _reached(mask, _squash(shade), 0.99),
        _reached(mask, _squash((-darker).relu()), 0.98),
        _reached(mask, torch.full_like(mask, 2), 0.92),
        _squash(echo[:, :3].mean(dim=1, keepdim=True)),
        _squash(echo[:, :1] - echo[:, 2:3]),
        _squash(echo[:, 3:]),
        _squash(echoed * outside),
        _squash(stray * outside),
        likeness * _squash(3 * unexplained) / 2,
    ]
    return rearrange(torch.cat(maps, dim=1), "b c h w -> b c 1 h w")


def traits(reference: Tensor, plate: Tensor, echo: Tensor) -> Tensor:
    """What tells a pixel from its neighbours. The last is how far it strays from the echo."""
    ratio = torch.log((plate + 1.2) / (reference + 1.2))
    darker = ratio.mean(dim=1, keepdim=True)
    tinted = 2 * _strength(ratio - darker)
    maps = darker, tinted, _strength(ratio), *_against_echo(reference - plate, echo)
    return _squash(torch.cat(maps, dim=1))


def _strength(difference: Tensor) -> Tensor:
    return difference.abs().mean(dim=1, keepdim=True)


def _against_echo(difference: Tensor, echo: Tensor) -> tuple[Tensor, Tensor]:
    """How much of the difference the echo accounts for, and how much is left."""
    stray = _strength(difference - echo[:, :3])
    return _strength(difference) - stray, stray / 2


def _likeness(frame: Tensor, mask: Tensor, plate: Tensor) -> Tensor:
    """How far a pixel is the plate with one of the object's colours over it, as in a reflection."""
    # Mostly from within the object, since its rim has the background's colour too.
    inside = (mask + 0.001 - 20 * _brightest(-mask)).flatten(1).cumsum(dim=1)
    places = (torch.arange(PALETTE, device=mask.device) + 0.5) / PALETTE * inside[:, -1:]
    chosen = repeat(torch.searchsorted(inside, places), "b k -> b c k", c=3)
    palette = frame.flatten(2).gather(2, chosen)
    change = frame - plate
    size, explained = change.square().sum(dim=1), torch.zeros_like(mask[:, 0])
    for colour in rearrange(palette, "b c k -> k b c 1 1"):
        whole = colour - plate
        along, length = (change * whole).sum(dim=1), whole.square().sum(dim=1) + 1e-4
        opacity = (along / length).clamp(0, 1)
        explained = torch.maximum(explained, opacity * (2 * along - opacity * length))
    return 2 * (explained / (size + 0.003))[:, None] ** 8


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
