"""The camera's motion, as one homography from each frame to the next, and the cuts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from ..threads import in_order
from .box import Box
from .images import Image, Mask, Matrix, Size, as_type, at_most, grow, scaling, size_of
from .masks import Stencil
from .picture import Picture

TRACKING_AREA = 480 * 272
# A tracked point may miss the homography by this many pixels and still count as background.
TOLERANCE = 0.7
# Frames that differ by fewer levels than this show one scene. A cut differs by more, and by several
# times as much as the frames round it do: a whip pan, which cannot be tracked either, does not.
ALIKE, SUDDEN = 8, 3.0


class Glance(NamedTuple):
    """A frame as it is tracked."""

    number: int
    colour: Image
    objects: Mask


class Move(NamedTuple):
    """From frame `start` to the next, and how many levels of difference the step leaves."""

    start: int
    step: Matrix | None
    change: float


class Camera:
    """Tracks `frames`, which come in order and may have gaps."""

    def __init__(self, size: Size, frames: Iterable[tuple[int, Picture, Stencil]]) -> None:
        self.size = at_most(size, TRACKING_AREA)
        # How many of the frame's pixels one pixel at the tracking size spans.
        self.unit = size[0] / self.size[0]
        self.shrink = scaling(size, self.size)
        moves = list(in_order(self._tasks(frames)))
        changes = {move.start: move.change for move in moves}
        # The first frame after each cut.
        self.cuts = [move.start + 1 for move in moves if _is_cut(move, changes)]
        cuts, enlarge = set(self.cuts), np.linalg.inv(self.shrink)
        self._steps = {
            start: enlarge @ np.stack([step, np.linalg.inv(step)]) @ self.shrink
            for start, step, _ in moves
            if step is not None and start + 1 not in cuts
        }

    def step(self, start: int, end: int) -> Matrix | None:
        """Between neighbours; None at a cut, where tracking failed, and beyond what was tracked."""
        steps = self._steps.get(min(start, end))
        return None if steps is None else steps[int(end < start)]

    def motions(self, start: int, frames: range) -> dict[int, Matrix]:
        """From frame `start` to each of `frames` that tracking reaches."""
        motions = {start: np.eye(3)}
        for direction, end in ((-1, frames[0]), (1, frames[-1])):
            for index in range(start, end, direction):
                if (step := self.step(index, index + direction)) is None:
                    break
                motions[index + direction] = step @ motions[index]
        return {index: motion for index, motion in motions.items() if index in frames}

    def _tasks(
        self, frames: Iterable[tuple[int, Picture, Stencil]]
    ) -> Iterator[Callable[[], Move]]:
        for before, after in pairwise(glance(*frame, self.size) for frame in frames):
            if after.number == before.number + 1:
                yield partial(track, before, after)


def glance(number: int, picture: Picture, mask: Stencil, size: Size) -> Glance:
    whole = Box.whole(picture.size)
    colour = as_type(picture.rgb(whole, size), np.uint8)
    return Glance(number, colour, mask.within(whole, size))


def track(before: Glance, after: Glance) -> Move:
    objects = before.objects | after.objects
    first, second = (cv2.cvtColor(frame.colour, cv2.COLOR_RGB2GRAY) for frame in (before, after))
    background = ~grow(objects, 6)
    step = _homography(first, second, background)
    if step is None:
        step = _homography(first, _exposed_like(first, second, ~objects), background)
    change = _change(before.colour, after.colour, ~objects, step)
    if step is None and change < ALIKE:
        step = np.eye(3)  # A plain wall.
    return Move(before.number, step, change)


def _change(before: Image, after: Image, background: Mask, step: Matrix | None) -> float:
    """A logo tracks straight across a cut, so a tracked pair is compared too."""
    compared: Image = background.astype(np.uint8)
    if step is not None:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        after = cv2.warpPerspective(after, step, size_of(after), flags=flags)
        compared = cv2.warpPerspective(compared, step, size_of(after), flags=flags)
        after = _exposed_like(before, after, compared)
    return sum(cv2.mean(cv2.absdiff(before, after), compared)) / 3


def _exposed_like(before: Image, after: Image, compared: Mask) -> Image:
    """A flash, a lamp or flicker changes the exposure, and not the scene."""
    first, second = (sum(cv2.mean(image, compared.view(np.uint8))) + 1 for image in (before, after))
    return cv2.convertScaleAbs(after, alpha=first / second)


def _is_cut(move: Move, changes: Mapping[int, float]) -> bool:
    around = [changes.get(move.start + step, 0) for step in (-4, -3, -2, -1, 1, 2, 3, 4)]
    # The second largest, since one may be another cut, and most may be repeated frames.
    usual = sorted(around)[-2]
    least = ALIKE if move.step is None else 2 * ALIKE
    return move.change >= max(least, SUDDEN * usual)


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
