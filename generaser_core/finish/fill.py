"""Fills a hole with real pixels, wherever a view is more to be trusted than the model's result."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..shot.box import Box
from ..shot.images import LEVEL, Image, Mask, blur, grow, mean_square, mix, per_channel, size_of
from ..shot.points import Points, grid, look_up, transform
from .colour import exposure_step
from .outlook import Outlook
from .tiles import Tiles
from .views import TYPICAL, View, Views
from .zones import CELL, CLEAR, EFFECT, OBJECT, Erasure

# Mixing many views would blur, so the weight falls steeply with the error, and few are mixed.
STEEPNESS = 3
MOST_VIEWS = 5
# In pixels at the tracking size: two cells, so that a tile's landmarks meet every cell in it.
TILE = 2 * CELL
# The least error to expect of the model anywhere.
LEAST = 2 * LEVEL
# Under an effect, how far a view may stray from an undoubted result, in colour and in brightness.
TINT, SHADE = 6 * LEVEL, 16 * LEVEL


class Filler:
    def __init__(self, outlook: Outlook) -> None:
        self._outlook, self._reel, self._shot = outlook, outlook.reel, outlook.reel.shot
        self.views = Views(outlook)

    def fill(self, index: int, erasure: Erasure, source: Image) -> Image:
        """`source`, which is the erasure's box of a frame, without the object and its effects."""
        box, clear, unit = erasure.box, erasure.zones == CLEAR, self._shot.camera.unit
        points = grid(box.size, box.to_frame(box.size))
        guide, doubt = _guide(erasure, source, points)
        views, hole = self.views.of(index, erasure, guide)
        if not views:
            return guide
        real, trust = self._mix_views(views, grow(hole > 0, 1), box, points)
        real += exposure_step(source - real, clear & (trust > 0), size_of(hole))
        share = trust / (trust + _trust(doubt)) * _plausible(real - guide, doubt, erasure)
        # Real pixels fade out before their view ends, where they would otherwise show an edge.
        faded = 2 * blur(((trust > 0) | clear).astype(np.float32), 2 * unit) - 1
        return mix(guide, real, np.clip(faded * 1.5, 0, share))

    def _mix_views(
        self, views: Sequence[View], wanted: Mask, box: Box, points: Points
    ) -> tuple[Image, Image]:
        """Their weighted mean in the `wanted` cells, and the sum of the weights."""
        tiles = Tiles(box.size, side=round(TILE * self._shot.camera.unit))
        to_cells = np.linalg.inv(box.to_frame(size_of(wanted)))
        in_frame = tiles.cut(points)
        in_cells = cv2.transform(in_frame, to_cells[:2])
        corners = np.ascontiguousarray(in_cells[:, tiles.landmarks])
        real = np.zeros((*in_frame.shape[:2], 3), np.float32)
        total = np.zeros(in_frame.shape[:2], np.float32)
        for view, weights in zip(views, _weights(views) * wanted, strict=True):
            used = look_up(weights, corners).any(axis=1)
            if used.any():
                at = in_cells[used]
                moved = transform(in_frame[used], view.path.motion)
                if view.path.parallax is not None:
                    moved += look_up(view.path.parallax, at)
                pixels, usable = self._pixels(view.path.frame, moved)
                weight = look_up(weights, at) * usable
                real[used] += pixels * per_channel(weight, pixels)
                total[used] += weight
        return tiles.join(real / per_channel(total + 1e-20, real)), tiles.join(total)

    def _pixels(self, index: int, points: Points) -> tuple[Image, Mask]:
        """Another frame at `points`, relit where its own effects fall, and where it can be used."""
        pixels = self._reel.pictures[index].sample(points)
        last = tuple(float(side - 1) for side in self._shot.size)
        usable = cv2.inRange(points, (0.0, 0.0), last) > 0
        for erasure in self._outlook.erasures(index):
            zones = erasure.zones_at(points)
            usable &= zones <= EFFECT
            if (rows := (usable & (zones > CLEAR)).any(axis=1)).any():
                pixels[rows] = erasure.relight(pixels[rows], points[rows])
        return pixels, usable


def _guide(erasure: Erasure, source: Image, points: Points) -> tuple[Image, Image]:
    """The model's result at full resolution, and the squared error to expect of it."""
    body = (erasure.zones == OBJECT).astype(np.float32)
    body = np.maximum(body, blur(body, erasure.unit))
    guide = erasure.relight(source, points, 1 - body, cv2.INTER_CUBIC)
    return guide, np.maximum(erasure.doubt_at(points) + LEAST**2, body * erasure.paint_doubt)


def _plausible(difference: Image, doubt: Image, erasure: Erasure) -> Image:
    """Near 0 where a view strays too far from the model's result: it lacks a bystander there."""
    smooth = blur(difference, 0.7 * erasure.unit)
    shade = np.square(cv2.transform(smooth, np.full((1, 3), 1 / 3)))
    stray = (mean_square(smooth) - shade) / (doubt + TINT**2) + shade / (5 * doubt + SHADE**2)
    plausible: Image = np.maximum(1 / (1 + cv2.pow(stray, 4)), erasure.zones == OBJECT)
    return plausible


def _trust(error: Image) -> Image:
    return cv2.pow(TYPICAL**2 / error, STEEPNESS)


def _weights(views: Sequence[View]) -> Image:
    """Each cell's trust, shared among its best views. A view fades out as it loses its place."""
    trusts = np.stack([_trust(view.error) * view.covers**2 for view in views])
    ranked = np.sort(trusts, axis=0)[::-1]
    runner_up = ranked[MOST_VIEWS] if len(views) > MOST_VIEWS else 0
    leads = np.maximum(trusts - np.maximum(0.99 * runner_up, 0.03 * ranked[0]), 0)
    weights: Image = leads * (trusts.sum(axis=0) / (leads.sum(axis=0) + 1e-20))
    return weights
