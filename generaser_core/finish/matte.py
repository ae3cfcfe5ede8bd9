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
# An effect that fills a quarter of the picture is a glow, and is not followed further than this.
TAIL = 13 * LEVEL
# Of the picture: the part that is furthest from the object.
REMOTE_SHARE = 0.3


def remote_part(mask: Mask) -> Mask:
    """Where a model's noise and tint can be measured: a glow may light most of the picture."""
    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)
    remote: Mask = ~mask & (distance >= np.quantile(distance[::4, ::4], 1 - REMOTE_SHARE))
    return remote


def change_matte(
    result: Image, source: Image, mask: Mask, remote: Mask, sensitivity: float = 1.0
) -> Mask:
    """A higher `sensitivity` counts fainter changes."""
    change = _strongest(blur(result - source, 0.6))
    noise = _noise(change, source, remote)
    change *= sensitivity
    tail = min(2 * float(np.quantile((change * ~mask)[::4, ::4], 0.75)), TAIL)
    faint = (change > np.maximum(FAINT + FAINT_NOISE * noise, tail)) | mask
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
