"""Other frames' views of a hole, each rated by the squared error to expect from using it."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ..shot.box import Box
from ..shot.flow import Flow, Path
from ..shot.images import (
    LEVEL,
    Image,
    Mask,
    Size,
    blur,
    grow,
    mean_square,
    per_channel,
    resize,
    size_of,
)
from ..shot.points import Points, grid, look_up
from ..threads import Memo
from .outlook import Outlook
from .zones import CELL, CLEAR, OBJECT, RING, Erasure

# In frames: views beyond this are taken only for what no nearer one shows.
ENOUGH = 24
# A cell is rated from this many points a side.
SAMPLES = 2
# In pixels at the tracking size: a parallax too slight to follow.
SLIGHT = 0.3
# In cells: how far a check on the ring carries.
SPREAD = 2.0

# No mismatch counts for more, so that a passer-by in the ring does not hide how the rest fits.
MISMATCH = 60 * LEVEL
# The errors of a view that cannot be checked, of a typical one, and of a perfect one.
UNCHECKED, TYPICAL, NOISE = 25 * LEVEL, 10 * LEVEL, 2 * LEVEL
DRIFT_PER_FRAME = 2 * LEVEL**2
# Flow fits the ring better than the hole, where it is only a guess.
FLOW_PENALTY = 2.5
# Pixels under another frame's effects carry this error, and this share of their draft's doubt.
RELIT, RELIT_DOUBT = 4 * LEVEL, 0.3
# The fourth channel of a small frame is its doubt, or this in the object and beyond the frame.
UNUSABLE = 50.0


class View(NamedTuple):
    """For each cell: the `error` to expect, and how much of it the view `covers`."""

    path: Path
    error: Image
    covers: Image


class Views:
    def __init__(self, outlook: Outlook) -> None:
        self._outlook, self._reel, self._shot = outlook, outlook.reel, outlook.reel.shot
        self._small: Memo[int, Image] = Memo()
        self._flow = Flow(self._reel, outlook.hole)

    def forget(self) -> None:
        """What the reel has left behind."""
        self._small.keep(self._reel.needs)
        self._flow.forget()

    def of(self, index: int, erasure: Erasure, guide: Image) -> tuple[list[View], Image]:
        """The views of an erasure's box, and how much of each cell is hole."""
        box = erasure.box
        width, height = (max(round(side / self._shot.camera.unit / CELL), 2) for side in box.size)
        cells, samples = (width, height), (SAMPLES * width, SAMPLES * height)
        points = grid(samples, box.to_frame(samples))
        target = self._look(index, points)
        hole = target[..., 3] > 0
        ring = grow(hole, RING * SAMPLES / CELL) & ~hole
        expected = cv2.merge([*cv2.split(resize(guide, samples)), np.zeros(hole.shape, np.float32)])
        agreement = min(TYPICAL**2 / erasure.paint_doubt, 1)
        views, unseen = [], hole.copy()
        for path in self._paths(index, grid(cells, box.to_frame(cells)), unseen):
            seen = self._look(path.frame, path.locate(points))
            usable = seen[..., 3] < 0.1
            if (usable & hole).any():
                unseen &= ~usable
                covers = resize(usable.astype(np.float32), cells)
                error = _ring_error(seen, target, ring, cells)
                error *= 1 if path.parallax is None else FLOW_PENALTY
                error += _inner_error(seen - expected, usable, covers, agreement)
                error += NOISE**2 + DRIFT_PER_FRAME * abs(path.frame - index)
                views.append(View(path, error, covers))
        return views, resize(hole.astype(np.float32), cells)

    def _paths(self, index: int, cells: Points, unseen: Mask) -> Iterator[Path]:
        """Nearest first, and beyond ENOUGH only for as long as the caller leaves anything `unseen`.

        Flow follows parallax but is misled by whatever passes by, so both ways are tried.
        """
        walks = (self._flow.paths(index, cells, direction) for direction in (-1, 1))
        for path in heapq.merge(*walks, key=lambda path: abs(path.frame - index)):
            yield path._replace(parallax=None)
            assert path.parallax is not None
            if np.abs(path.parallax).max() > SLIGHT * self._shot.camera.unit:
                yield path
            if abs(path.frame - index) >= ENOUGH and not unseen.any():
                return

    def _look(self, index: int, points: Points) -> Image:
        small = self._small.get(index, self._shrink)
        return look_up(small, cv2.transform(points, self._shot.camera.shrink[:2]), outside=UNUSABLE)

    def _shrink(self, index: int) -> Image:
        """A frame at the tracking size with its effects undone, and the doubt in each pixel."""
        whole, size = self._shot.whole, self._shot.camera.size
        pixels = self._reel.pictures[index].rgb(whole, size).copy()
        doubt = np.zeros(size[::-1], np.float32)
        zones = self._outlook.small_zones(index)
        for erasure in self._outlook.erasures(index):
            box = erasure.box.moved(self._shot.camera.shrink).meet(Box.whole(size))
            points = grid(box.size, whole.to_frame(size) @ box.to_frame(box.size))
            pixels[box.slices] = erasure.relight(pixels[box.slices], points)
            doubted = np.minimum(RELIT_DOUBT * erasure.doubt_at(points), 0.05) + RELIT**2
            doubt[box.slices] = (zones[box.slices] > CLEAR) * doubted
        doubt[zones == OBJECT] = UNUSABLE
        return cv2.merge([pixels, doubt])


def _ring_error(seen: Image, target: Image, ring: Mask, cells: Size) -> Image:
    """How badly the view matches the frame round the hole, carried into the hole."""
    checked = (ring & (seen[..., 3] == 0)).astype(np.float32)
    mismatch = np.minimum(mean_square(seen - target), MISMATCH**2)
    sums = resize(cv2.merge([mismatch * checked, checked]), cells)
    total, weight = cv2.split(blur(sums, SPREAD) + 0.1 * blur(sums, 3 * SPREAD))
    return (total + 1e-3 * UNCHECKED**2) / (weight + 1e-3)


def _inner_error(difference: Image, usable: Mask, covers: Image, agreement: float) -> Image:
    """How far the view is from the model's result, plus the doubt in its own relit pixels."""
    means = resize(difference * per_channel(usable.astype(np.float32), difference), size_of(covers))
    error = agreement * mean_square(means) + means[..., 3] * covers
    return blur(error, 1) / (blur(covers**2, 1) + 1e-3)
