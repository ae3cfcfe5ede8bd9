"""Colour match: takes the cast out of a model's result, and the seam out of a fill."""

import cv2
import numpy as np

from ..shot.images import (
    LEVEL,
    Image,
    Mask,
    Matrix,
    Size,
    blur,
    grow,
    per_channel,
    resize,
    size_of,
    spread,
)

SAMPLES = 4000
# A larger step at a hole's edge is an object's edge, not a change of exposure.
EXPOSURE = 8 * LEVEL


def colour_cast(result: Image, source: Image, mask: Mask, remote: Mask) -> Matrix:
    """The affine map that undoes it, by reweighted least squares: erased effects are outliers.

    The `remote` pixels say how large a miss is usual.
    """
    stride = max(round((mask.size / SAMPLES) ** 0.5), 1)
    sampled = (slice(None, None, stride),) * 2
    background = ~mask[sampled]
    colours = result[sampled][background].astype(np.float64)
    cast, usual = source[sampled][background] - colours, remote[sampled][background]
    terms = np.column_stack([colours, np.ones(len(colours))])
    correction = np.zeros((4, 3))
    for _ in range(4 if usual.any() else 0):
        miss = np.abs(cast - terms @ correction).sum(axis=1)
        weighted = terms.T / (1 + (miss / (2 * np.median(miss[usual]) + 1e-4)) ** 2) ** 2
        # The ridge leaves alone the colours that the background gives no evidence about.
        correction = np.linalg.solve(weighted @ terms + np.diag([1, 1, 1, 1e-3]), weighted @ cast)
    matrix: Matrix = np.eye(3, 4) + correction.T
    return matrix


def local_cast(result: Image, source: Image, matte: Mask) -> Image:
    """The tint that remains from place to place, measured outside the matte and carried into it."""
    outside = (~grow(matte, 2)).astype(np.float32)
    return spread(blur((result - source) * per_channel(outside, source), 4), blur(outside, 4))


def exposure_step(difference: Image, known: Mask, cells: Size) -> Image:
    """What a fill lacks at the hole's edge, carried smoothly across it, so no seam shows."""
    weight = known.astype(np.float32)
    step = difference.clip(-EXPOSURE, EXPOSURE) * per_channel(weight, difference)
    smooth = spread(blur(resize(step, cells), 1), blur(resize(weight, cells), 1))
    return cv2.resize(smooth, size_of(difference))
