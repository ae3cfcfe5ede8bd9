"""Fills a hole with real pixels, wherever a view is more to be trusted than the model's result."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from ..shot.images import (
    LEVEL,
    Image,
    Mask,
    Size,
    as_float,
    blur,
    grow,
    mix,
    per_channel,
    resize,
    size_of,
    spread,
)
from ..shot.plan import Box
from ..shot.points import Points, grid, look_up, transform
from ..shot.shot import Shot
from .tiles import Tiles
from .views import CELL, TYPICAL, View, Views
from .zones import CLEAR, EFFECT, OBJECT, Erasure

# Mixing many views would blur, so the weight falls steeply with the error, and few are mixed.
STEEPNESS = 3
MOST_VIEWS = 5
# In pixels at the tracking size: two cells, so that a tile's landmarks meet every cell in it.
TILE = 2 * CELL
# The least error to expect of the model anywhere.
LEAST = 2 * LEVEL
# A larger step at the hole's edge is an object's edge, not a change of exposure.
EXPOSURE = 8 * LEVEL


class Filler:
    def __init__(self, shot: Shot, erasures: Mapping[int, Erasure]) -> None:
        self._shot, self._erasures = shot, erasures
        self._views = Views(shot, erasures)

    def fill(self, index: int, box: Box) -> Image:
        """The `box` of a frame without the object and its effects."""
        erasure = self._erasures[index]
        source, zones = as_float(self._shot.frames[index][box.slices]), erasure.zones[box.slices]
        points = grid(box.size, box.to_frame(box.size))
        guide, doubt = _guide(erasure, source, zones, points, self._shot.camera.unit)
        views, hole = self._views.of(index, box, guide)
        if not views:
            return guide
        real, trust = self._mix_views(views, grow(hole > 0, 1), box, points)
        real += _exposure_step(source - real, (zones == CLEAR) & (trust > 0), size_of(hole))
        share = trust / (trust + _trust(doubt))
        # Real pixels fade out before their view ends, where they would otherwise show an edge.
        faded = (
            2
            * blur(((trust > 0) | (zones == CLEAR)).astype(np.float32), 2 * self._shot.camera.unit)
            - 1
        )
        return mix(guide, real, np.clip(faded * 1.5, 0, share))

    def _mix_views(
        self, views: Sequence[View], wanted: Mask, box: Box, points: Points
    ) -> tuple[Image, Image]:
        """Their weighted mean in the `wanted` cells, and the sum of the weights."""
        tiles = Tiles(box.size, side=round(TILE * self._shot.camera.unit))
        to_cells = np.linalg.inv(box.to_frame(size_of(wanted)))
        in_frame = tiles.cut(points)
        in_cells = transform(in_frame, to_cells)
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
        pixels = as_float(look_up(self._shot.frames[index], points, cv2.INTER_CUBIC))
        erasure = self._erasures.get(index)
        zones = erasure.zones if erasure else np.zeros(self._shot.size[::-1], np.uint8)
        zones = look_up(zones, points, outside=OBJECT)
        usable = zones <= EFFECT
        if erasure and (rows := (usable & (zones > CLEAR)).any(axis=1)).any():
            pixels[rows] = erasure.main_draft.relight(pixels[rows], points[rows])
        return pixels, usable


def _guide(
    erasure: Erasure, source: Image, zones: Image, points: Points, unit: float
) -> tuple[Image, Image]:
    """The model's result at full resolution, and the squared error to expect of it."""
    body = (zones == OBJECT).astype(np.float32)
    body = np.maximum(body, blur(body, unit))
    guide, doubt = np.zeros_like(source), np.full_like(body, LEAST**2)
    for draft, weight in zip(erasure.drafts, erasure.weights, strict=True):
        guide += weight * draft.relight(source, points, 1 - body, cv2.INTER_CUBIC)
        doubt += weight * draft.doubt_at(points)
    return guide, np.maximum(doubt, body * erasure.main_draft.paint_doubt)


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


def _exposure_step(difference: Image, known: Mask, cells: Size) -> Image:
    """What the views lack at the hole's edge, carried smoothly across it, so no seam shows."""
    weight = known.astype(np.float32)
    step = difference.clip(-EXPOSURE, EXPOSURE) * per_channel(weight, difference)
    smooth = spread(blur(resize(step, cells), 1), blur(resize(weight, cells), 1))
    return cv2.resize(smooth, size_of(difference))
