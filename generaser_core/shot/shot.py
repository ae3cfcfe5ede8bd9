"""Frames and their masks, checked and in one form."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..errors import GenEraserError
from .camera import Camera
from .flow import Flow
from .images import Image, Mask, Size, as_float, grow, resize, resize_mask, size_of
from .masks import check_object, fit_masks
from .plan import Box, Window

SMALLEST = 16


class Shot:
    """`pictures` are RGB or RGBA, in 8 or 16 bits or float; `frames` are their colour alone."""

    def __init__(
        self,
        pictures: Sequence[Image],
        masks: Sequence[Image],
        protect: Sequence[Image] | None = None,
    ) -> None:
        if not pictures:
            raise GenEraserError("The video has no frames. Check the range that was loaded.")
        self.size = size_of(pictures[0])
        if min(self.size) < SMALLEST:
            raise GenEraserError(
                "The frames are {}x{}, which is too small to work on. ".format(*self.size)
                + f"Scale them up to {SMALLEST} pixels a side or more."
            )
        self.pictures = pictures
        self.frames = [np.ascontiguousarray(picture[..., :3]) for picture in pictures]
        self.masks = fit_masks(masks, len(pictures), self.size)
        check_object(self.masks)
        self.protect = protect and fit_masks(protect, len(pictures), self.size, "protect mask")
        self.camera = Camera(self.frames, self.masks)
        self.flow = Flow(
            self.camera, partial(_surroundings, self.masks, self.camera.size), surfaces_only=True
        )

    def crop(self, window: Window) -> tuple[list[Image], list[Mask]]:
        """The window's frames, as float, and its masks."""
        crops = [self.crop_frame(index, window.box, window.size) for index in window.frames]
        return [frame for frame, _ in crops], [mask for _, mask in crops]

    def crop_frame(self, index: int, box: Box, size: Size) -> tuple[Image, Mask]:
        frame = as_float(resize(self.frames[index][box.slices], size))
        return frame.clip(0, 1), resize_mask(self.masks[index][box.slices], size)


def _surroundings(masks: Sequence[Mask], size: Size, index: int) -> Mask:
    """The object with a margin for what it casts nearby."""
    mask = resize_mask(masks[index], size)
    return grow(mask, 0.15 * np.count_nonzero(mask) ** 0.5 + 2)
