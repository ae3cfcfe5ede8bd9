"""A triplet cut to the size that is trained on: as it is, or moved and with a rougher mask."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ..shot.box import Box
from ..shot.images import Image, Mask, Matrix, Size, as_float, grow, resize, resize_mask, size_of
from .triplets import Frames

# There is no mirroring: the text may say "on the left".
MAX_ZOOM, MAX_TURN = 1.25, math.radians(5)
# Of the shorter side: how far a mask's edge may be out.
MAX_MASK_ERROR = 0.025


class Cut(NamedTuple):
    """Arrays of [frames, height, width] and, for the two videos, three colours in 0..1."""

    source: Image
    mask: Mask
    clean: Image


def cut(frames: Frames, size: Size, length: int, rng: Generator | None = None) -> Cut:
    """Shows the object in at least one frame. `rng` augments. Short clips hold their last frame."""
    assert frames.clean
    shown = [time for time, mask in enumerate(frames.masks) if mask.any()]
    anchor = int(rng.choice(shown)) if rng else shown[len(shown) // 2]
    before = int(rng.integers(length)) if rng else length // 2
    first = max(min(anchor - before, len(frames.masks) - length), 0)
    times = np.arange(first, first + length).clip(max=len(frames.masks) - 1)
    scaled, motion = _framing(frames.masks[anchor], size, rng)

    def place(image: Image, interpolation: int) -> Image:
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, motion, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def video(clip: list[Image]) -> Image:
        placed = [place(resize(as_float(clip[t]), scaled), cv2.INTER_CUBIC) for t in times]
        return np.stack(placed).clip(0, 1)

    fitted = (resize_mask(frames.masks[t], scaled).astype(np.uint8) for t in times)
    masks = [place(mask, cv2.INTER_NEAREST) > 0 for mask in fitted]
    if rng:
        roughen = _rougher(rng, size)
        masks = [roughen(mask) if mask.any() else mask for mask in masks]
    return Cut(video(frames.source), np.stack(masks), video(frames.clean))


def _framing(mask: Mask, size: Size, rng: Generator | None) -> tuple[Size, Matrix]:
    """The size to scale frames to, and the map from the cut's pixels to theirs, all inside."""
    zoom, angle = (rng.uniform(1, MAX_ZOOM), rng.uniform(-MAX_TURN, MAX_TURN)) if rng else (1, 0)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    needed = np.abs(turn) @ size
    scale = zoom * (needed / size_of(mask)).max()
    width, height = (math.ceil(side * scale - 1e-6) for side in size_of(mask))
    pixels = np.argwhere(resize_mask(mask, (width, height)))[:, ::-1]
    target = pixels[np.square(pixels - pixels.mean(axis=0)).sum(axis=1).argmin()]
    offset = rng.uniform(-0.25, 0.25, 2) * size if rng else 0
    centre = np.clip(target + offset, (needed - 1) / 2, (width, height) - (needed + 1) / 2)
    shift = centre - turn @ (np.subtract(size, 1) / 2)
    # On whole pixels, the plain cut is not resampled a second time.
    return (width, height), np.column_stack([turn, shift if rng else shift.round()])


def _rougher(rng: Generator, size: Size) -> Callable[[Mask], Mask]:
    """One of the ways in which people's masks differ from the object's outline."""
    radius = max(rng.uniform(0, MAX_MASK_ERROR) * min(size), 1)

    def eroded(mask: Mask) -> Mask:
        inner: Mask = ~grow(~mask, radius)
        return inner if inner.any() else mask

    ways = [lambda mask: mask, lambda mask: grow(mask, radius), eroded, _hull, _box]
    return ways[rng.integers(len(ways))]


def _hull(mask: Mask) -> Mask:
    pixels = mask.astype(np.uint8)
    cv2.fillConvexPoly(pixels, cv2.convexHull(cv2.findNonZero(pixels)), 1)
    return pixels > 0


def _box(mask: Mask) -> Mask:
    box = np.zeros_like(mask)
    box[Box.around(mask).slices] = True
    return box
