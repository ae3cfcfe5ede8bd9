"""Other frames' views of a hole, each rated by the squared error to expect from using it."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

import cv2
import numpy as np

from ..shot.flow import Flow
from ..shot.images import (
    LEVEL,
    Image,
    Mask,
    Matrix,
    Size,
    as_float,
    blur,
    grow,
    mean_square,
    per_channel,
    resize,
    resize_mask,
    scaling,
    size_of,
)
from ..shot.plan import Box
from ..shot.points import Points, grid, look_up, transform
from ..shot.shot import Shot
from .zones import CLEAR, OBJECT, Erasure

# In frames.
DISTANCES = (1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 33, 42, 53, 66, 80)
NEAR = 26
# In pixels at the tracking size: a cell, which is rated from SAMPLES x SAMPLES points; the ring
# round the hole, on which a view can be checked; and a parallax too slight to follow.
CELL, SAMPLES, RING, SLIGHT = 4, 2, 8, 0.3
# In cells: how far a check on the ring carries.
SPREAD = 2.0

# No mismatch counts for more, so that a passer-by in the ring does not hide how the rest fits.
MISMATCH = 30 * LEVEL
# The errors of a view that cannot be checked, of a typical one, and of a perfect one.
UNCHECKED, TYPICAL, NOISE = 15 * LEVEL, 10 * LEVEL, 2 * LEVEL
DRIFT_PER_FRAME = 2 * LEVEL**2
# Flow fits the ring better than the hole, where it is only a guess.
FLOW_PENALTY = 1.5
# Pixels under another frame's effects carry this error, and this share of their draft's doubt.
RELIT, RELIT_DOUBT = 4 * LEVEL, 0.3
# The fourth channel of a small frame is its doubt, or this in the object and beyond the frame.
UNUSABLE = 50.0


class Path(NamedTuple):
    """The way to another frame: a homography, and the parallax at each cell if flow is followed."""

    frame: int
    motion: Matrix
    parallax: Points | None

    def locate(self, points: Points) -> Points:
        moved = transform(points, self.motion)
        return (
            moved if self.parallax is None else moved + cv2.resize(self.parallax, size_of(points))
        )


class View(NamedTuple):
    """For each cell: the `error` to expect, and how much of it the view `covers`."""

    path: Path
    error: Image
    covers: Image


class Views:
    def __init__(self, shot: Shot, erasures: Mapping[int, Erasure]) -> None:
        self._shot, self._erasures = shot, erasures
        self._small = lru_cache(2 * max(DISTANCES) + 4)(self._shrink)
        self._flow = Flow(shot.camera, lambda index: self._small(index)[..., 3] > 0)

    def of(self, index: int, box: Box, guide: Image) -> tuple[list[View], Image]:
        """The views of `box` in a frame, and how much of each cell is hole."""
        width, height = (max(round(side / self._shot.camera.unit / CELL), 2) for side in box.size)
        cells, samples = (width, height), (SAMPLES * width, SAMPLES * height)
        points = grid(samples, box.to_frame(samples))
        target = self._look(index, points)
        hole = target[..., 3] > 0
        ring = grow(hole, RING * SAMPLES / CELL) & ~hole
        expected = cv2.merge([*cv2.split(resize(guide, samples)), np.zeros(hole.shape, np.float32)])
        agreement = min(TYPICAL**2 / self._erasures[index].main_draft.paint_doubt, 1)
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
        """Nearest first, and beyond NEAR only for as long as the caller leaves anything `unseen`.

        Flow follows parallax but is misled by whatever passes by, so both ways are tried.
        """
        walks = (self._flow.follow(cells, index, way, max(DISTANCES)) for way in (-1, 1))
        for distance, steps in enumerate(zip_longest(*walks), start=1):
            for other, motion, moved in filter(None, steps) if distance in DISTANCES else ():
                yield Path(other, motion, None)
                parallax = moved - transform(cells, motion)
                if np.abs(parallax).max() > SLIGHT * self._shot.camera.unit:
                    yield Path(other, motion, parallax)
            if distance >= NEAR and not unseen.any():
                return

    def _look(self, index: int, points: Points) -> Image:
        return look_up(
            self._small(index), transform(points, self._shot.camera.shrink), outside=UNUSABLE
        )

    def _shrink(self, index: int) -> Image:
        """A frame at the tracking size with its effects undone, and the doubt in each pixel."""
        size = self._shot.camera.size
        pixels = as_float(resize(self._shot.frames[index], size)).copy()
        doubt = np.zeros(size[::-1], np.float32)
        if erasure := self._erasures.get(index):
            hole = resize_mask(erasure.zones > CLEAR, size)
            box, draft = Box.around(hole).padded(1, size), erasure.main_draft
            points = grid(box.size, scaling(size, self._shot.size) @ box.to_frame(box.size))
            pixels[box.slices] = draft.relight(pixels[box.slices], points)
            doubted = np.minimum(RELIT_DOUBT * draft.doubt_at(points), 0.05) + RELIT**2
            doubt[box.slices] = hole[box.slices] * doubted
            doubt[resize_mask(erasure.zones == OBJECT, size)] = UNUSABLE
        return np.dstack([pixels, doubt])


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
