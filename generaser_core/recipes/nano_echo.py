"""The *echo*: the part of the picture's difference from its plate that travels with the object.

A plate lines the frames up by their background, and so shows what stays. Lined up by the object,
they show what follows it: its shadow or glow is in most of them, and a passer-by in few.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ..shot.images import Image, Mask, Matrix, size_of, translation

# The difference in each colour, and its strength, which also holds for ripples that change sign.
CHANNELS = 4
# The most frames that are lined up, and the fewest that make an echo.
MOST, FEWEST = 9, 3


def echoes(frames: Sequence[Image], masks: Sequence[Mask], plates: Sequence[Image]) -> list[Image]:
    """One for each frame."""
    present = [index for index, mask in enumerate(masks) if mask.any()]
    if len(present) < FEWEST:
        return [np.zeros((*mask.shape, CHANNELS), np.float32) for mask in masks]
    centres = np.array([np.argwhere(masks[index]).mean(axis=0)[::-1] for index in present])
    shifts = [centres.max(axis=0) - _centre_at(i, present, centres) for i in range(len(masks))]
    size = size_of(masks[0])
    room = np.add(size, np.ptp(centres, axis=0).round().astype(int)).tolist()
    chosen = {present[round(place)] for place in np.linspace(0, len(present) - 1, MOST)}
    lined_up = [
        _moved(_difference(frames[i], masks[i], plates[i]), shifts[i], room, np.inf) for i in chosen
    ]
    echo = _median(np.stack(lined_up))
    return [_moved(echo, -shift, size, 0) for shift in shifts]


def _centre_at(index: int, present: list[int], centres: Matrix) -> Matrix:
    """Out of sight, the object is taken to keep its pace, so a shadow that leads it has an echo."""
    nearest = np.argsort(np.abs(np.subtract(present, index)))[:MOST]
    pace = np.polyfit(np.take(present, nearest), centres[nearest], 1)[0]
    centre: Matrix = centres[nearest[0]] + pace * (index - present[nearest[0]])
    return centre


def _difference(frame: Image, mask: Mask, plate: Image) -> Image:
    """The object counts at full strength, so that the echo shows how well the frames lined up."""
    difference = np.where(mask[..., None], 0, frame - plate)
    strength = cv2.blur(np.abs(difference).mean(axis=2), (3, 3))
    return np.dstack([difference, np.maximum(strength, mask)])


def _moved(image: Image, shift: Image, size: Sequence[int], outside: float) -> Image:
    matrix = translation(*shift.round())[:2]
    return cv2.warpAffine(image, matrix, size, flags=cv2.INTER_NEAREST, borderValue=(outside,) * 4)


def _median(images: Image) -> Image:
    """Of the finite values, and zero where there are too few."""
    ranked, count = np.sort(images, axis=0), np.isfinite(images).sum(axis=0, keepdims=True)
    low, high = (np.take_along_axis(ranked, (count - odd) // 2, 0) for odd in (1, 0))
    median: Image = np.where(count >= FEWEST, (low + high) / 2, 0)[0]
    return median
