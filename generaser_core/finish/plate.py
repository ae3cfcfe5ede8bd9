"""The clean plate: what other frames saw at each pixel, with no model involved."""

from collections.abc import Sequence

import numpy as np

from ..shot.images import Image, Mask, as_float, blur, fill_holes, grow

# The rank among the views, from dark to bright, of one that no shadow falls on.
BRIGHT = 0.85
# As logarithms: the most by which shade differs from a bright view, in brightness and in colour,
# and the most by which the views may differ on average round it.
SHADE, SHADE_TINT, CALM = 0.45, 0.18, 0.07


def usable_pixels(frame: Image, mask: Mask) -> Image:
    """An 8-bit frame as a view: with a fourth channel that is 255 where it may be used."""
    return np.dstack([frame, ~grow(mask, 1) * np.uint8(255)])


def median_plate(frame: Image, mask: Mask, views: Sequence[Image], unshade: bool = False) -> Image:
    """The median of aligned views; where none reaches, the frame, filled in under its mask."""
    plate, known = frame.copy(), ~mask
    if views:
        ranked, count = _sort_usable(views)
        seen, median = count > 0, _at_rank(ranked, count, 0.5)
        if unshade:
            median = _unshade(median, _at_rank(ranked, count, BRIGHT))
        plate[seen] = median[seen]
        known |= seen
    return plate if known.all() else fill_holes(plate, known)


def expose_like(frame: Image, plate: Image) -> Image:
    """A change of exposure over the whole picture would pass for the object's light or shade."""
    gain = np.median((frame[::2, ::2] + 0.05) / (plate[::2, ::2] + 0.05), axis=(0, 1))
    matched: Image = ((plate + 0.05) * gain - 0.05).clip(0, 1)
    return matched


def _unshade(median: Image, bright: Image) -> Image:
    """A long shadow lies on the same ground in most views, and so survives their median.

    A bright view takes its place where the two differ as shade does: mildly, and with no colour.
    """
    lift = np.log((bright + 0.1) / (median + 0.1))
    mild, grey = lift.max(axis=2) < SHADE, np.ptp(lift, axis=2) < SHADE_TINT
    # Where views disagree all round, the cause is parallax or something passing by.
    calm = blur(lift.mean(axis=2), 6) < CALM
    return np.where((mild & grey & calm)[..., None], bright, median)


def _at_rank(ranked: Image, count: Image, rank: float) -> Image:
    value = np.take_along_axis(
        ranked.view(np.uint32), (rank * count).astype(int)[None, ..., None], 0
    )
    return as_float(value[0].view(np.uint8)[..., :3])


def _sort_usable(views: Sequence[Image]) -> tuple[Image, Image]:
    """Each pixel's usable values from dark to bright, and their number."""
    usable = [view[..., 3] > 250 for view in views]
    ranked = [view.copy() for view in views]
    for view, keep in zip(ranked, usable, strict=True):
        view.view(np.uint32)[~keep] = 0xFFFFFFFF
    # An insertion sort over whole images; np.sort along so short an axis is far slower.
    for end in range(1, len(ranked)):
        for i in range(end, 0, -1):
            low, high = ranked[i - 1], ranked[i]
            ranked[i - 1], ranked[i] = np.minimum(low, high), np.maximum(low, high)
    return np.stack(ranked), np.sum(usable, axis=0)
