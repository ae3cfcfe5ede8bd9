"""Where the background goes from frame to frame, parallax included."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ..threads import Memo
from .images import (
    Image,
    Mask,
    Matrix,
    at_most,
    blur,
    fill_holes,
    grow,
    resize,
    resize_mask,
    scaling,
    size_of,
)
from .points import Points, look_up, transform
from .reel import Reel
from .shot import REACH

# In pixels at the tracking size: the least that the estimator takes, and how far a hole spoils it.
SMALLEST, MARGIN = 48, 3
# A median this many cells wide removes what moves by itself, yet keeps a wall or the ground.
SURFACE = 21


class Path(NamedTuple):
    """The way to another frame: a homography, and the parallax at each cell if flow is followed."""

    frame: int
    motion: Matrix
    parallax: Points | None

    def locate(self, points: Points) -> Points:
        """`points` are a finer grid over the same box as the cells."""
        moved = transform(points, self.motion)
        return (
            moved if self.parallax is None else moved + cv2.resize(self.parallax, size_of(points))
        )


class Flow:
    """The camera's homography plus optical flow, continued smoothly across each frame's `hole`.

    With `surfaces_only` it ignores small things that move, so that a shadow whose place is not yet
    known is not lined up with itself. Holes are masks at the tracking size.
    """

    def __init__(
        self, reel: Reel, hole: Callable[[int], Mask], surfaces_only: bool = False
    ) -> None:
        self._reel, self._hole, self._surfaces_only = reel, hole, surfaces_only
        self._camera = camera = reel.shot.camera
        self._cells = at_most(camera.size, math.prod(camera.size) / 16)
        self._to_cells = (scaling(camera.size, self._cells) @ camera.shrink)[:2]
        self._parallax: Memo[int, Image] = Memo()
        self._estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)

    def paths(self, start: int, cells: Points, direction: int) -> Iterator[Path]:
        """To the later or earlier frames that frame `start` sees, nearest first, up to a cut."""
        points, motion = cells, np.eye(3)
        for other in range(start + direction, start + direction * (REACH + 1), direction):
            step = self._camera.step(other - direction, other)
            if step is None:
                return
            if direction > 0:
                points = transform(points + self._shift(other - 1, points), step)
            else:
                points = transform(points, step)
                points -= self._shift(other, points)
            motion = step @ motion
            if self._reel.sees(start, other):
                yield Path(other, motion, points - transform(cells, motion))

    def forget(self) -> None:
        """What lies beyond the reel's reach, and the lumas that have been measured both ways."""
        self._parallax.keep(self._reel.reaches)
        for index in list(self._reel.lumas):
            if index in self._parallax and index - 1 in self._parallax:
                del self._reel.lumas[index]

    def _shift(self, index: int, points: Points) -> Points:
        parallax = self._parallax.get(index, self._measure)
        return look_up(parallax, cv2.transform(points, self._to_cells))

    def _measure(self, index: int) -> Image:
        """What the step to the next frame leaves unexplained, in frame pixels for each cell."""
        camera, lumas = self._camera, self._reel.lumas
        step = camera.step(index, index + 1)
        if step is None or min(camera.size) < SMALLEST:
            return np.zeros((*self._cells[::-1], 2), np.float32)
        back = camera.shrink @ step @ np.linalg.inv(camera.shrink)
        after, usable = (
            cv2.warpPerspective(
                part, back, camera.size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            )
            for part in (lumas[index + 1], ~self._hole(index + 1) * np.uint8(255))
        )
        clear = ~self._hole(index) & (usable == 255)
        # With the object painted out of both, its own motion cannot drag its surroundings along.
        both = fill_holes(cv2.merge([lumas[index], after]).astype(np.float32), clear)
        first, second = cv2.split(both.astype(np.uint8))
        flow = self._estimator.calc(first, second, None)  # type: ignore[call-overload]
        flow = fill_holes(
            resize(flow, self._cells), ~resize_mask(grow(~clear, MARGIN), self._cells)
        )
        parallax: Image = (_surfaces(flow) if self._surfaces_only else flow) * camera.unit
        return parallax


def _surfaces(flow: Image) -> Image:
    """OpenCV's wide median takes 8 bits only, so it works in sixths of a pixel."""
    levels = (6 * flow + 128).round().clip(0, 255).astype(np.uint8)
    median = cv2.merge([cv2.medianBlur(part, SURFACE) for part in cv2.split(levels)])
    return blur((median.astype(np.float32) - 128) / 6, 1.5)
