"""Chooses and aligns the views that a real shot's clean plates are made from."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from ..shot.images import (
    LEVEL,
    Image,
    Mask,
    as_float,
    as_type,
    at_most,
    resize,
    resize_mask,
    scaling,
)
from ..shot.plan import Window
from ..shot.points import grid, look_up, transform
from ..shot.shot import Shot
from .plate import median_plate, usable_pixels

# In frames. Near views line up best.
DISTANCES = (2, 5, 8, 12, 16, 21, 26, 32, 40, 50, 62, 76)
# So many views each way are taken as they are, and more only while they miss by less than this.
NEAREST, MISFIT = 6, 12 * LEVEL
FEWEST_VIEWS = 5
# An object has stayed if it still hides this share of its place.
STAYED = 0.6


def window_plates(
    shot: Shot,
    window: Window,
    frames: Sequence[Image],
    masks: Sequence[Mask],
    unshade: bool = False,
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

    plates = []
    for index, frame, mask in zip(window.frames, frames, masks, strict=True):
        chosen = _choose(frame, mask, views(index, -1), views(index, 1))
        plates.append(_expose_like(frame, median_plate(frame, mask, chosen, unshade)))
    return plates


def _expose_like(frame: Image, plate: Image) -> Image:
    """A change of exposure over the whole picture would pass for the object's light or shade."""
    gain = np.median((frame[::2, ::2] + 0.05) / (plate[::2, ::2] + 0.05), axis=(0, 1))
    matched: Image = ((plate + 0.05) * gain - 0.05).clip(0, 1)
    return matched


def _choose(frame: Image, mask: Mask, *directions: Iterator[Image]) -> list[Image]:
    """The views in which the object has moved on, since its effects will have too."""
    moved: list[Image] = []
    stayed: list[Image] = []
    for views in directions:
        found: list[Image] = []
        for view in views:
            if len(found) >= NEAREST and not _lines_up(view, frame):
                break
            hidden = np.count_nonzero(view[..., 3][mask] == 0)
            (stayed if hidden > STAYED * mask.sum() else found).append(view)
        moved += found
    # A still object leaves no such views, and the others at least show the rest of the picture.
    stayed.sort(key=lambda view: np.count_nonzero(view[..., 3][mask] == 0))
    return moved + stayed[: max(FEWEST_VIEWS - len(moved), 0)]


def _lines_up(view: Image, frame: Image) -> bool:
    usable = view[..., 3] == 255
    return bool(usable.any() and np.abs(as_float(view[..., :3]) - frame)[usable].mean() < MISFIT)
