"""Chooses and aligns the views that a real shot's clean plates are made from."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from ..shot.box import Box
from ..shot.flow import Flow
from ..shot.images import LEVEL, Image, Mask, Matrix, as_float, as_type, at_most, grow
from ..shot.plan import Window
from ..shot.points import grid, look_up, transform
from ..shot.reel import NEAR, Reel, crop_frame
from ..threads import Memo, in_order
from .plate import expose_like, median_plate, usable_pixels

# Of its near neighbours, a frame takes those this far away. Nearer, its object has hardly moved.
NEIGHBOUR = 2
# Paths are followed for cells of this many of the crop's pixels a side.
CELL = 4
# So many views each way are taken as they are, and more only while they miss by less than this.
NEAREST, MISFIT = 6, 12 * LEVEL
FEWEST_VIEWS = 5
# An object has stayed if it still hides this share of its place.
STAYED = 0.6


class Plates:
    """For the windows of one reel, in turn."""

    def __init__(self, reel: Reel) -> None:
        self._reel, self._shot = reel, reel.shot
        self._flow = Flow(reel, self._surroundings, surfaces_only=True)

    def of(
        self, window: Window, frames: Sequence[Image], masks: Sequence[Mask], unshade: bool = False
    ) -> list[Image]:
        """A plate for each of its cropped frames, with views from beyond the window too."""
        deque(self._reel.look_ahead(), 0)
        self._flow.forget()
        pixels: Memo[int, tuple[Image, Matrix]] = Memo()

        def views(index: int, box: Box, direction: int) -> Iterator[Image]:
            cells = window.size[0] // CELL, window.size[1] // CELL
            points = grid(window.size, box.to_frame(window.size))
            for path in self._flow.paths(index, grid(cells, box.to_frame(cells)), direction):
                if (distance := abs(path.frame - index)) == NEIGHBOUR or distance > NEAR:
                    image, to_image = pixels.get(path.frame, partial(self._pixels, window))
                    yield look_up(image, cv2.transform(path.locate(points), to_image), outside=0)

        def plate(index: int, box: Box, frame: Image, mask: Mask) -> Image:
            chosen = _choose(frame, mask, views(index, box, -1), views(index, box, 1))
            return expose_like(frame, median_plate(frame, mask, chosen, unshade))

        items = zip(window.frames, window.boxes, frames, masks, strict=True)
        return list(in_order(partial(plate, *item) for item in items))

    def _pixels(self, window: Window, other: int) -> tuple[Image, Matrix]:
        """What the window can see of another frame, at the window's scale, and the way into it."""
        seen = self._seen(window, other)
        scale = window.size[0] / window.boxes[0].size[0]
        size = at_most(seen.size, seen.area * scale**2)
        frame, mask = crop_frame(self._shot, other, self._reel.pictures[other], seen, size)
        return usable_pixels(as_type(frame, np.uint8), mask), np.linalg.inv(seen.to_frame(size))[:2]

    def _seen(self, window: Window, other: int) -> Box:
        """Where the camera takes the window's boxes in that frame, with room for parallax."""
        shot, boxes = self._shot, []
        for index, motion in shot.camera.motions(other, window.frames).items():
            left, top, right, bottom = window.box_at(index)
            corners = np.array([[(x, y) for x in (left, right) for y in (top, bottom)]], np.float32)
            x, y = transform(corners, np.linalg.inv(motion))[0].T.clip(
                0, np.array(shot.size)[:, None]
            )
            boxes.append(Box(int(x.min()), int(y.min()), int(x.max()), int(y.max())))
        return Box.union(boxes).padded(max(window.boxes[0].size) // 4, shot.size)

    def _surroundings(self, index: int) -> Mask:
        """The object with a margin for what it casts nearby."""
        mask = self._shot.masks[index].within(self._shot.whole, self._shot.camera.size)
        return grow(mask, 0.15 * np.count_nonzero(mask) ** 0.5 + 2)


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
