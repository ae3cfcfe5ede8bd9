"""The camera's motion, as one homography from each frame to the next."""

from collections.abc import Sequence

import cv2
import numpy as np

from .images import (
    LEVEL,
    Image,
    Mask,
    Matrix,
    as_float,
    as_type,
    at_most,
    grow,
    resize,
    resize_mask,
    scaling,
    size_of,
)

TRACKING_AREA = 480 * 272
# A tracked point may miss the homography by this many pixels and still count as background.
TOLERANCE = 0.7


class Camera:
    """Tracks frames as they are asked for."""

    def __init__(self, frames: Sequence[Image], masks: Sequence[Mask]) -> None:
        self._frames, self._masks = frames, masks
        self.size = at_most(size_of(frames[0]), TRACKING_AREA)
        # How many of the frame's pixels one pixel at the tracking size spans.
        self.unit = frames[0].shape[1] / self.size[0]
        self.shrink = scaling(size_of(frames[0]), self.size)
        self._lumas: dict[int, Image] = {}
        self._steps: dict[int, Matrix | None] = {}

    def step(self, start: int, end: int) -> Matrix | None:
        """Between neighbours; None at a cut or beyond the clip."""
        first = min(start, end)
        if not 0 <= first < len(self._frames) - 1:
            return None
        if first not in self._steps:
            self._steps[first] = self._track(first)
        step = self._steps[first]
        return step if step is None or start < end else np.linalg.inv(step)

    def luma(self, index: int) -> Image:
        """A frame as it is tracked: small, grey and in 8 bits."""
        if index not in self._lumas:
            grey = cv2.cvtColor(self._frames[index], cv2.COLOR_RGB2GRAY)
            self._lumas[index] = as_type(as_float(resize(grey, self.size)), np.uint8)
        return self._lumas[index]

    def _track(self, index: int) -> Matrix | None:
        before, after = self.luma(index), self.luma(index + 1)
        objects = resize_mask(self._masks[index] | self._masks[index + 1], self.size)
        background = ~grow(objects, 6)
        step = _homography(before, after, background)
        if step is not None:
            return np.linalg.inv(self.shrink) @ step @ self.shrink
        # Too little to track: a plain wall if the frames look alike, and otherwise a cut.
        first, second = (as_float(resize(self._frames[i], self.size)) for i in (index, index + 1))
        alike = not objects.all() and np.abs(first - second)[~objects].mean() < 8 * LEVEL
        return np.eye(3) if alike else None


def _homography(before: Image, after: Image, background: Mask) -> Matrix | None:
    start, end = _matches(before, after, background)
    if len(start) >= 16:
        matrix, agree = cv2.findHomography(start, end, cv2.USAC_DEFAULT, TOLERANCE)
        if matrix is not None and agree.sum() >= 12 and 0.6 < np.linalg.det(matrix[:2, :2]) < 1.6:
            return matrix
    return None


def _matches(before: Image, after: Image, background: Mask) -> tuple[Matrix, Matrix]:
    """Corners that track there and back again."""
    start = cv2.goodFeaturesToTrack(before, 400, 0.002, 13, mask=background.view(np.uint8))
    if start is None:
        return np.empty((0, 2)), np.empty((0, 2))
    end, found, error = cv2.calcOpticalFlowPyrLK(
        before, after, start, start.copy(), winSize=(15, 15), maxLevel=4
    )
    back, _, _ = cv2.calcOpticalFlowPyrLK(
        after, before, end, end.copy(), winSize=(15, 15), maxLevel=4
    )
    good = (found.ravel() == 1) & (error.ravel() < 20) & (np.abs(back - start).sum((1, 2)) < 1)
    return start[good], end[good]
