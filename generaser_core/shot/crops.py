"""From where things are in each frame to the steady crops that hold them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .box import Box, gather
from .images import Size
from .plan import Canvas, Window
from .spans import Track

# In lengths of the object: the room round what a scout has seen.
MARGIN = 0.35
# A crop follows its object, and objects get crops of their own, only to save this much area.
FOLLOW, APART = 0.8, 0.5
MOST_CROPS = 4
# The least share of its native area that a model is given.
LEAST_SHARE = 0.1


class Subject(NamedTuple):
    """One object's `body`, and the `region` that it is known to change, body included."""

    body: Track
    region: Track


def assign(
    subjects: Sequence[Subject], changes: Iterable[tuple[int, Box]], spread: int
) -> list[Subject]:
    """Each change joins the region of the nearest object, for `spread` frames each way."""
    regions = [dict(subject.region) for subject in subjects]
    for index, change in changes:
        region = regions[int(np.argmin([body[index].gap(change) for body, _ in subjects]))]
        for near in region.keys() & range(index - spread, index + spread + 1):
            region[near] = Box.union([region[near], change])
    return [Subject(body, region) for (body, _), region in zip(subjects, regions, strict=True)]


@dataclass(frozen=True)
class Cropper:
    """For frames of `size`. A `tight` crop trusts the regions, and is given fewer pixels.

    Any crop is given only the share `pixels` of those that it would have had.
    """

    size: Size
    canvas: Canvas
    tight: bool = False
    pixels: float = 1.0

    def windows(self, subjects: Sequence[Subject]) -> list[Window]:
        """One for each group of subjects that lies apart from the rest."""
        together = self.window(subjects)
        groups = gather(subjects, lambda a, b: _overlap(self.window(a), self.window(b)))
        apart = [self.window(group) for group in groups]
        saving = sum(window.boxes[0].area for window in apart) < APART * together.boxes[0].area
        return apart if saving and len(apart) <= MOST_CROPS else [together]

    def window(self, subjects: Sequence[Subject]) -> Window:
        frames = range(min(subjects[0].body), max(subjects[0].body) + 1)
        rooms = zip(*map(self._room, subjects), strict=True)
        return self._steady(frames, [Box.union(boxes) for boxes in rooms])

    def widened(self, window: Window, changes: Iterable[tuple[int, Box]]) -> Window | None:
        """Larger by half on each side at which a change is cut off; None if there is none."""
        cut = np.zeros(4, bool)
        for index, change in changes:
            box = window.box_at(index)
            near = np.abs(np.subtract(change, box)) <= 2 * box.size[0] / window.size[0]
            cut |= near & np.not_equal(box, Box.whole(self.size))
        if not cut.any():
            return None
        growth = cut * np.tile(window.boxes[0].size, 2) // 2 * (-1, -1, 1, 1)
        wider = (Box(*(box + growth).tolist()).meet(Box.whole(self.size)) for box in window.boxes)
        return self._steady(window.frames, list(wider))

    def _room(self, subject: Subject) -> list[Box]:
        length = max(max(box.size) for box in subject.body.values())
        side = math.sqrt(self.canvas.area)
        margin = max(MARGIN * length, side / 16)
        # Short of a tight crop, there is never so little room as to magnify the picture.
        reach = margin if self.tight else max(self.canvas.reach * length, side / 2)
        return [
            Box.union([body.padded(round(reach), self.size), seen.padded(round(margin), self.size)])
            for body, seen in zip(subject.body.values(), subject.region.values(), strict=True)
        ]

    def _steady(self, frames: range, needed: Sequence[Box]) -> Window:
        still, moving = (Box.union(needed),) * len(frames), follow(needed, self.size)
        boxes = moving if moving[0].area < FOLLOW * still[0].area else still
        share = boxes[0].area / math.prod(self.size) if self.tight else 1
        size = self.canvas.fit(boxes[0].size, max(share * self.pixels, LEAST_SHARE))
        return Window(frames, boxes, size, self.canvas.frame_step)


def follow(needed: Sequence[Box], size: Size) -> tuple[Box, ...]:
    """Boxes of one size that hold each needed one, and glide along a parabola within the frame."""
    edges, times = np.array(needed), np.linspace(-1, 1, len(needed))
    terms = np.vander(times, 3)
    path = (terms @ np.linalg.lstsq(terms, (edges[:, :2] + edges[:, 2:]) / 2)[0]).round()
    before, after = (edges[:, :2] - path).min(axis=0), (edges[:, 2:] - path).max(axis=0)
    sides = np.minimum(after - before, size)
    corners = (path + before).clip(0, size - sides)
    return tuple(Box(*box) for box in np.hstack([corners, corners + sides]).astype(int).tolist())


def thinned(window: Window, stride: int, canvas: Canvas, share: float) -> Window:
    """What a scout sees of a window: every `stride`th frame, at a share of the native area."""
    chosen = slice((len(window.frames) - 1) % stride // 2, None, stride)
    size = canvas.fit(window.boxes[0].size, share)
    return replace(window, frames=window.frames[chosen], boxes=window.boxes[chosen], size=size)


def _overlap(first: Window, second: Window) -> bool:
    return any(a.gap(b) < 0 for a, b in zip(first.boxes, second.boxes, strict=True))
