"""Fills a hole with real pixels, wherever a view is more to be trusted than the model's result."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from ..shot.images import (
    LEVEL,
    Image,
    Size,
    as_float,
    blur,
    mix,
    per_channel,
    resize,
    size_of,
    spread,
)
from ..shot.plan import Box
from ..shot.points import Points, grid, look_up
from ..shot.shot import Shot
from .views import View, Views
from .zones import CLEAR, EFFECT, OBJECT, Erasure

# Mixing many views would blur, so the weight falls steeply with the error.
STEEPNESS = 3
MOST_VIEWS = 8
# The error to expect of the model where it has painted over the object, and the least anywhere.
PAINTED, LEAST = 25 * LEVEL, 2 * LEVEL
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

        real, total = np.zeros_like(guide), np.zeros_like(doubt)
        for view, trust in _best(views, hole):
            pixels, usable = self._pixels(view.path.frame, view.path.locate(points))
            weight = cv2.resize(trust, box.size) * usable
            real += pixels * per_channel(weight, pixels)
            total += weight
        real /= per_channel(total + 1e-20, real)
        real += _exposure_step(source - real, (zones == CLEAR) & (total > 0), size_of(hole))
        return mix(guide, real, total / (total + _trust(doubt)))

    def _pixels(self, index: int, points: Points) -> tuple[Image, Image]:
        """Another frame at `points`, relit where its own effects fall, and where it can be used."""
        pixels = as_float(look_up(self._shot.frames[index], points, cv2.INTER_CUBIC))
        erasure = self._erasures.get(index)
        zones = erasure.zones if erasure else np.zeros(self._shot.size[::-1], np.uint8)
        zones = look_up(zones, points, outside=OBJECT)
        usable = zones <= EFFECT
        if erasure and (affected := usable & (zones > CLEAR)).any():
            part = Box.around(affected).slices
            pixels[part] = erasure.main_draft.relight(pixels[part], points[part])
        return pixels, usable


def _guide(
    erasure: Erasure, source: Image, zones: Image, points: Points, unit: float
) -> tuple[Image, Image]:
    """The model's result at full resolution, and the squared error to expect of it."""
    body = (zones == OBJECT).astype(np.float32)
    body = np.maximum(body, blur(body, unit))
    guide, doubt = np.zeros_like(source), np.full_like(body, LEAST**2)
    for draft, weight in zip(erasure.drafts, erasure.weights, strict=True):
        guide += weight * draft.relight(source, points, 1 - body)
        doubt += weight * draft.doubt_at(points)
    return guide, np.maximum(doubt, body * PAINTED**2)


def _trust(error: Image) -> Image:
    return cv2.pow((10 * LEVEL) ** 2 / error, STEEPNESS)


def _best(views: Sequence[View], hole: Image) -> list[tuple[View, Image]]:
    """The few views that carry most of the weight, and any that alone see some part."""
    trusts = np.stack([_trust(view.error) * view.covers**2 for view in views])
    shares = trusts / (trusts.sum(axis=0) + 1e-20) * hole
    chosen = {*np.argsort(-shares.sum(axis=(1, 2)))[:MOST_VIEWS].tolist()}
    while (lacking := (shares[list(chosen)].sum(axis=0) < 0.2 * hole) & trusts.any(axis=0)).any():
        gains = [-1 if i in chosen else share[lacking].sum() for i, share in enumerate(shares)]
        if max(gains) < 0.5:
            break
        chosen.add(int(np.argmax(gains)))
    return [(views[i], trusts[i]) for i in sorted(chosen)]


def _exposure_step(difference: Image, known: Image, cells: Size) -> Image:
    """What the views lack at the hole's edge, carried smoothly across it, so no seam shows."""
    weight = known.astype(np.float32)
    step = difference.clip(-EXPOSURE, EXPOSURE) * per_channel(weight, difference)
    smooth = spread(blur(resize(step, cells), 1), blur(resize(weight, cells), 1))
    return cv2.resize(smooth, size_of(difference))
