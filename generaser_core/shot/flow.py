"""Where the background goes from frame to frame, parallax included."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from .images import Image, Mask, Matrix, at_most, fill_holes, grow, resize, resize_mask, scaling
from .points import Points, look_up, transform
from .shot import Shot

# The estimator needs frames of this many pixels a side.
SMALLEST = 48
FINEST = 2
MARGIN = 3


class Flow:
    """The camera's homography plus optical flow, continued smoothly across each frame's `hole`."""

    def __init__(self, shot: Shot, hole: Callable[[int], Mask]) -> None:
        self._shot, self._hole = shot, hole
        self._size = shot.camera.size
        self._coarse = at_most(self._size, math.prod(self._size) / 16)
        self._parallax: dict[tuple[int, int], Image] = {}
        self._estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._estimator.setFinestScale(FINEST)

    def follow(
        self, points: Points, start: int, direction: int, reach: int
    ) -> Iterator[tuple[int, Matrix, Points]]:
        """As Camera.walk, and also where the `points` of frame `start` lie in each frame."""
        to_coarse = scaling(self._shot.size, self._coarse)
        for index, motion in self._shot.camera.walk(start, direction, reach):
            pair = index - direction, index
            step = self._shot.camera.step(*pair)
            assert step is not None
            if pair not in self._parallax:
                self._parallax[pair] = self._measure(*pair, step)
            shift = look_up(self._parallax[pair], transform(points, to_coarse))
            points = transform(points + shift, step)
            yield index, motion, points

    def _measure(self, start: int, end: int, step: Matrix) -> Image:
        """What the homography leaves unexplained, in the frame's pixels on a coarse grid."""
        if min(self._size) < SMALLEST:
            return np.zeros((*self._coarse[::-1], 2), np.float32)
        shrink = scaling(self._shot.size, self._size)
        back = shrink @ step @ np.linalg.inv(shrink)
        before, after = (
            cv2.merge([self._shot.camera.luma(i), ~self._hole(i) * np.uint8(255)])
            for i in (start, end)
        )
        after = cv2.warpPerspective(
            after, back, self._size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        clear = np.minimum(before[..., 1], after[..., 1]) == 255
        # With the object painted out of both, its own motion cannot drag its surroundings along.
        both = fill_holes(cv2.merge([before[..., 0], after[..., 0]]).astype(np.float32), clear)
        first, second = cv2.split(both.astype(np.uint8))
        flow = self._estimator.calc(first, second, None)  # type: ignore[call-overload]
        known = ~resize_mask(grow(~clear, MARGIN), self._coarse)
        return fill_holes(resize(flow, self._coarse), known) * (self._shot.size[0] / self._size[0])
