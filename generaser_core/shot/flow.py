"""Where the background goes from frame to frame, parallax included."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from .camera import Camera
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
)
from .points import Points, look_up, transform

# In pixels at the tracking size: the least that the estimator takes, and how far a hole spoils it.
SMALLEST, MARGIN = 48, 3
# A median this many cells wide removes what moves by itself, yet keeps a wall or the ground.
SURFACE = 21


class Flow:
    """The camera's homography plus optical flow, continued smoothly across each frame's `hole`.

    With `surfaces_only` it ignores small things that move, so that a shadow whose place is not yet
    known is not lined up with itself. Holes are masks at the tracking size.
    """

    def __init__(
        self, camera: Camera, hole: Callable[[int], Mask], surfaces_only: bool = False
    ) -> None:
        self._camera, self._hole, self._surfaces_only = camera, hole, surfaces_only
        self._cells = at_most(camera.size, math.prod(camera.size) / 16)
        self._parallax: dict[tuple[int, int], Image] = {}
        self._estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)

    def follow(
        self, points: Points, start: int, direction: int, reach: int
    ) -> Iterator[tuple[int, Matrix, Points]]:
        """Later or earlier frames up to a cut, each with the homography from frame `start` to it
        and where the `points` lie in it."""
        to_cells = scaling(self._camera.size, self._cells) @ self._camera.shrink
        motion = np.eye(3)
        for index in range(start, start + direction * reach, direction):
            pair = index, index + direction
            step = self._camera.step(*pair)
            if step is None:
                return
            if pair not in self._parallax:
                self._parallax[pair] = self._measure(*pair, step)
            shift = look_up(self._parallax[pair], transform(points, to_cells))
            points, motion = transform(points + shift, step), step @ motion
            yield index + direction, motion, points

    def _measure(self, start: int, end: int, step: Matrix) -> Image:
        """What the homography leaves unexplained, in the frame's pixels for each cell."""
        camera = self._camera
        if min(camera.size) < SMALLEST:
            return np.zeros((*self._cells[::-1], 2), np.float32)
        before, after = (
            cv2.merge([camera.luma(i), ~self._hole(i) * np.uint8(255)]) for i in (start, end)
        )
        back = camera.shrink @ step @ np.linalg.inv(camera.shrink)
        after = cv2.warpPerspective(
            after, back, camera.size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        clear = np.minimum(before[..., 1], after[..., 1]) == 255
        # With the object painted out of both, its own motion cannot drag its surroundings along.
        both = fill_holes(cv2.merge([before[..., 0], after[..., 0]]).astype(np.float32), clear)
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
