"""The change matte: the object, plus what the model really altered."""

import cv2
import numpy as np

from ..shot.images import LEVEL, Image, Mask, blur

# A region is every connected pixel that changed faintly. It counts if it touches the object, or if
# a few of its pixels changed clearly.
FAINT, CLEAR, FEW = 6 * LEVEL, 16 * LEVEL, 4
# Both thresholds rise by multiples of the change that the model makes everywhere.
FAINT_NOISE, CLEAR_NOISE = 3.0, 6.0
NOISE_BINS = 8


def change_matte(result: Image, source: Image, mask: Mask, sensitivity: float = 1.0) -> Mask:
    """A higher `sensitivity` counts fainter changes."""
    change = _strongest(blur(result - source, 0.6))
    noise = _noise(change, source, ~mask)
    change *= sensitivity
    faint = (change > FAINT + FAINT_NOISE * noise) | mask
    clear = change > CLEAR + CLEAR_NOISE * noise
    count, found = cv2.connectedComponents(faint.view(np.uint8))
    regions = found.astype(np.intp)
    counts = np.bincount(regions[clear], minlength=count) >= FEW
    counts[regions[mask]] = True
    return counts[regions]


def _strongest(image: Image) -> Image:
    """The largest channel, by magnitude."""
    red, green, blue = cv2.split(np.abs(image))
    return cv2.max(cv2.max(red, green), blue)


def _noise(change: Image, source: Image, background: Mask) -> Image:
    """The change that a VAE makes without meaning to, which grows with the picture's detail."""
    if background.sum() < NOISE_BINS:
        return np.zeros_like(change)
    detail = blur(_strongest(source - blur(source, 1.5)), 1.5)
    details, changes = detail[background], change[background]
    bins = np.array_split(np.argsort(details), NOISE_BINS)
    levels, typical = (np.array([np.median(part[b]) for b in bins]) for part in (details, changes))
    beyond_last_bin = np.maximum(detail / max(levels[-1], LEVEL), 1)
    noise: Image = np.interp(detail, levels, typical) * beyond_last_bin
    return noise
