"""What goes from each frame: the object, its effects, and the model's drafts for both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..shot.images import Image, Mask, grow
from ..shot.plan import Plan
from ..shot.shot import Shot
from .draft import Draft, make_drafts

CLEAR, EFFECT, OBJECT = 0, 128, 255
# In pixels at the tracking size. Masks miss blur and fine hair, and mattes are coarse.
OBJECT_MARGIN, EFFECT_MARGIN = 2, 2


@dataclass(frozen=True)
class Erasure:
    """`zones` is CLEAR, EFFECT or OBJECT at each pixel. Overlapping windows each give a draft."""

    zones: Image
    drafts: Sequence[Draft]
    weights: Sequence[float]

    @property
    def main_draft(self) -> Draft:
        return self.drafts[int(np.argmax(self.weights))]


def find_erasures(
    shot: Shot, plan: Plan, results: Sequence[Sequence[Image]], on_frame: Callable[[], None]
) -> dict[int, Erasure]:
    """By frame; those with nothing to erase are left out."""
    drafts: dict[int, list[tuple[Draft, int]]] = {}
    for window, result in zip(plan.windows, results, strict=True):
        frames = window.frames
        for index, draft in zip(frames, make_drafts(shot, window, result), strict=True):
            on_frame()
            if draft:
                # Weighted by the distance to the window's ends, overlaps become cross-fades.
                weight = min(index + 1 - frames.start, frames.stop - index)
                drafts.setdefault(index, []).append((draft, weight))
    erasures = {}
    for index, weighted in drafts.items():
        on_frame()
        found, weights = zip(*weighted, strict=True)
        zones = _zones(shot, shot.masks[index], found)
        erasures[index] = Erasure(zones, found, [weight / sum(weights) for weight in weights])
    return erasures


def _zones(shot: Shot, mask: Mask, drafts: Sequence[Draft]) -> Image:
    unit = shot.camera.unit
    body = grow(mask, OBJECT_MARGIN * unit)
    effects = np.logical_or.reduce([draft.effects_in(shot.size) for draft in drafts])
    hole = grow(effects, EFFECT_MARGIN * unit) | grow(body, unit)
    return np.maximum(hole * np.uint8(EFFECT), body * np.uint8(OBJECT))
