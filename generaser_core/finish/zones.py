"""What goes from a frame: the object, its effects, and the model's drafts for both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import cv2
import numpy as np

from ..shot.box import Box, gather
from ..shot.images import Image, Size, grow, per_channel
from ..shot.masks import Stencil
from ..shot.points import Points, look_up
from ..shot.shot import Shot
from .draft import Draft

CLEAR, EFFECT, OBJECT = 0, 128, 255
# In an erasure's unit. Masks miss blur and fine hair, and mattes are coarse.
OBJECT_MARGIN, EFFECT_MARGIN = 2, 2
# In pixels at the tracking size: a cell, by which views are rated, and the ring round the hole, on
# which they can be checked.
CELL, RING = 4, 8

# A draft, and how much it counts where windows overlap.
Weighted = tuple[Draft, float]


@dataclass(frozen=True)
class Erasure:
    """One part of a frame. `box` holds its hole and ring, and `unit` is its margins' measure."""

    box: Box
    body: Stencil
    drafts: Sequence[Weighted]
    unit: float

    @property
    def paint_doubt(self) -> float:
        return self.drafts[0][0].paint_doubt

    @cached_property
    def zones(self) -> Image:
        """CLEAR, EFFECT or OBJECT at each pixel of the box."""
        return self.zones_in(self.box, self.box.size)

    def zones_in(self, box: Box, size: Size) -> Image:
        unit = self.unit * size[0] / box.size[0]
        body = grow(self.body.within(box, size), OBJECT_MARGIN * unit)
        effects = np.logical_or.reduce([draft.effects_in(box, size) for draft, _ in self.drafts])
        hole = grow(effects, EFFECT_MARGIN * unit) | grow(body, unit)
        return np.maximum(hole * np.uint8(EFFECT), body * np.uint8(OBJECT))

    def zones_at(self, points: Points) -> Image:
        in_box = cv2.transform(points, np.linalg.inv(self.box.to_frame(self.box.size))[:2])
        return look_up(self.zones, in_box, outside=CLEAR)

    def relight(
        self,
        pixels: Image,
        points: Points,
        detail: Image | float = 1.0,
        interpolation: int = cv2.INTER_LINEAR,
    ) -> Image:
        return self._blend(
            lambda draft: draft.relight(pixels, points, detail, interpolation), points
        )

    def doubt_at(self, points: Points) -> Image:
        return self._blend(lambda draft: draft.doubt_at(points), points)

    def _blend(self, value: Callable[[Draft], Image], points: Points) -> Image:
        """Each draft counts where its model saw the frame."""
        if len(self.drafts) == 1:
            return value(self.drafts[0][0])
        weights = [weight * _within(points, draft.crop) + 1e-6 for draft, weight in self.drafts]
        total, parts = sum(weights), (value(draft) for draft, _ in self.drafts)
        shares = zip(parts, weights, strict=True)
        blended: Image = reduce(np.add, (part * per_channel(w / total, part) for part, w in shares))
        return blended


def find_erasures(shot: Shot, index: int, drafts: Sequence[Weighted]) -> list[Erasure]:
    """Changes that lie apart are finished apart, so that the picture between them costs nothing."""
    unit, mask = shot.camera.unit, shot.masks[index]
    border = round((OBJECT_MARGIN + 1 + RING + CELL) * unit)

    def changed(group: Sequence[Weighted]) -> Box:
        return Box.union(change for draft, _ in group for change in draft.changes)

    erasures = []
    for group in gather(drafts, lambda a, b: changed(a).gap(changed(b)) < 2 * border):
        box = changed(group)
        seen = box.meet(mask.box)
        # A model that saw the object closely needs narrower margins.
        finest = min(1 / draft.from_frame[0, 0] for draft, _ in group)
        body, margin = (
            Stencil(seen, mask.within(seen)),
            float(np.clip(finest, max(unit / 2, 1), unit)),
        )
        erasures.append(Erasure(box.padded(border, shot.size), body, group, margin))
    return erasures


def _within(points: Points, box: Box) -> Image:
    x, y = cv2.split(points)
    inside = (box.left - 1 < x) & (x < box.right) & (box.top - 1 < y) & (y < box.bottom)
    return inside.astype(np.float32)
