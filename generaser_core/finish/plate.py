"""The clean plate: what other frames saw at each pixel, with no model involved."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from ..shot.images import (
    Image,
    Mask,
    as_float,
    as_type,
    at_most,
    fill_holes,
    grow,
    resize,
    resize_mask,
    scaling,
)
from ..shot.plan import Window
from ..shot.points import grid, look_up, transform
from ..shot.shot import Shot

# In frames. Near views line up best.
DISTANCES = (2, 5, 8, 12, 16, 21, 26, 32, 40, 50, 62, 76)
VIEWS_EACH_WAY, FEWEST_VIEWS = 6, 5
# An object has stayed if it still hides this share of its place.
STAYED = 0.6


def window_plates(
    shot: Shot, window: Window, frames: Sequence[Image], masks: Sequence[Mask]
) -> list[Image]:
    """A plate for each of the window's cropped frames, with views from beyond the window too."""
    small = at_most(
        shot.size, math.prod(shot.size) * math.prod(window.size) / math.prod(window.box.size)
    )
    to_view = scaling(shot.size, small)

    @cache
    def pixels(index: int) -> Image:
        frame = as_type(as_float(resize(shot.frames[index], small)), np.uint8)
        return usable_pixels(frame, resize_mask(shot.masks[index], small))

    points = grid(window.size, window.box.to_frame(window.size))

    def views(index: int, direction: int) -> Iterator[Image]:
        for other, _, moved in shot.flow.follow(points, index, direction, max(DISTANCES)):
            if abs(other - index) in DISTANCES:
                yield look_up(pixels(other), transform(moved, to_view), outside=0)

    return [
        median_plate(frame, mask, _choose(mask, views(index, -1), views(index, 1)))
        for index, frame, mask in zip(window.frames, frames, masks, strict=True)
    ]


def _choose(mask: Mask, *directions: Iterator[Image]) -> list[Image]:
    """The nearest views in which the object has moved on, since its effects will have too."""
    moved: list[Image] = []
    stayed: list[Image] = []
    for views in directions:
        found: list[Image] = []
        for view in views:
            hidden = np.count_nonzero(view[..., 3][mask] == 0)
            (stayed if hidden > STAYED * mask.sum() else found).append(view)
            if len(found) == VIEWS_EACH_WAY:
                break
        moved += found
    # A still object leaves no such views, and the others at least show the rest of the picture.
    stayed.sort(key=lambda view: np.count_nonzero(view[..., 3][mask] == 0))
    return moved + stayed[: max(FEWEST_VIEWS - len(moved), 0)]


def usable_pixels(frame: Image, mask: Mask) -> Image:
    """An 8-bit frame as a view: with a fourth channel that is 255 where it may be used."""
    return np.dstack([frame, ~grow(mask, 1) * np.uint8(255)])


def median_plate(frame: Image, mask: Mask, views: Sequence[Image]) -> Image:
    """The median of aligned views; where none reaches, the frame, filled in under its mask."""
    plate, known = frame.copy(), ~mask
    if views:
        median, seen = _median_of_usable(views)
        plate[seen] = as_float(median[seen])
        known |= seen
    return plate if known.all() else fill_holes(plate, known)


def _median_of_usable(views: Sequence[Image]) -> tuple[Image, Mask]:
    """Of two middle values it takes the brighter, since most effects darken."""
    usable = [view[..., 3] > 250 for view in views]
    ranked = [view.copy() for view in views]
    for view, keep in zip(ranked, usable, strict=True):
        view.view(np.uint32)[~keep] = 0xFFFFFFFF
    # An insertion sort over whole images; np.sort along so short an axis is ten times slower.
    for end in range(1, len(ranked)):
        for i in range(end, 0, -1):
            low, high = ranked[i - 1], ranked[i]
            ranked[i - 1], ranked[i] = np.minimum(low, high), np.maximum(low, high)
    count = np.sum(usable, axis=0)
    middle = np.take_along_axis(np.stack(ranked).view(np.uint32), count[None, ..., None] // 2, 0)
    return middle[0].view(np.uint8)[..., :3], count > 0
