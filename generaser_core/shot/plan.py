"""The plan: which frames and which part of the picture each run of the model works on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ..errors import GenEraserError
from .images import Mask, Matrix, Size, scaling, size_of, translation

# How far an effect may reach, in lengths of the object. An evening shadow needs about two.
EFFECT_REACH = 2.0


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, mask: Mask) -> "Box":
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(left, top, left + width, top + height)

    @property
    def size(self) -> Size:
        return self.right - self.left, self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def padded(self, margin: int, within: Size) -> "Box":
        left, top = max(self.left - margin, 0), max(self.top - margin, 0)
        right, bottom = min(self.right + margin, within[0]), min(self.bottom + margin, within[1])
        return Box(left, top, right, bottom)

    def to_frame(self, size: Size) -> Matrix:
        """From the pixels of this box, resized to `size`, to those of the whole frame."""
        return translation(self.left, self.top) @ scaling(size, self.size)


@dataclass(frozen=True)
class Canvas:
    """What a model works on: about `area` pixels in multiples of `grid`, `frames` at a time."""

    area: int
    grid: int
    frames: int
    overlap: int
    frame_step: int = 4

    def fit(self, size: Size) -> Size:
        scale = math.sqrt(self.area / math.prod(size))
        width, height = (max(round(side * scale / self.grid), 1) * self.grid for side in size)
        return width, height


@dataclass(frozen=True)
class Window:
    """The model sees `box` of these frames, resized to `size`."""

    frames: range
    box: Box
    size: Size
    frame_step: int = Canvas.frame_step

    @property
    def padded_length(self) -> int:
        """A video VAE takes n * frame_step + 1 frames, so the last one may be repeated."""
        return len(self.frames) + (1 - len(self.frames)) % self.frame_step


@dataclass(frozen=True)
class Plan:
    frame_count: int
    size: Size
    windows: tuple[Window, ...]

    @classmethod
    def whole(cls, frame_count: int, size: Size) -> "Plan":
        """What another remover did: every frame and the whole picture."""
        return cls(frame_count, size, (Window(range(frame_count), Box(0, 0, *size), size),))

    def check_fits(self, frame_count: int, size: Size) -> None:
        if (frame_count, size) != (self.frame_count, self.size):
            raise GenEraserError(
                f"The plan is for {self.frame_count} frames of {self.size[0]}x{self.size[1]}, and "
                f"the video has {frame_count} of {size[0]}x{size[1]}. Connect the same frames that "
                "the plan was made from."
            )

    def check_grid(self, canvas: Canvas) -> None:
        for window in self.windows:
            off_grid = any(side % canvas.grid for side in window.size)
            too_large = (
                math.prod(window.size) > 3 * canvas.area or len(window.frames) > canvas.frames
            )
            if off_grid or too_large:
                raise GenEraserError(
                    "The plan was made for another model, and its windows do not suit this one. "
                    "Disconnect the plan input."
                )


def plan_shot(masks: Sequence[Mask], canvas: Canvas) -> Plan:
    """Overlapping windows, each with a steady crop. Those without the object are left out."""
    size = size_of(masks[0])
    boxes = {index: Box.around(mask) for index, mask in enumerate(masks) if mask.any()}
    windows = []
    for frames in _spans(len(masks), canvas):
        if present := [boxes[index] for index in frames if index in boxes]:
            box = _crop(present, size, canvas)
            windows.append(Window(frames, box, canvas.fit(box.size), canvas.frame_step))
    return Plan(len(masks), size, tuple(windows))


def _spans(count: int, canvas: Canvas) -> list[range]:
    """The fewest spans that cover the clip, all of about one length."""
    stride = count - canvas.overlap
    number = max(math.ceil(stride / (canvas.frames - canvas.overlap)), 1)
    starts = [stride * i // number for i in range(number + 1)]
    return [range(starts[i], starts[i + 1] + canvas.overlap) for i in range(number)]


def _crop(boxes: list[Box], size: Size, canvas: Canvas) -> Box:
    """Room for the object's whole path and its effects, and never so little as to magnify."""
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    length = max(max(box.size) for box in boxes)
    margin = max(EFFECT_REACH * length, math.sqrt(canvas.area) / 2)
    return Box(min(lefts), min(tops), max(rights), max(bottoms)).padded(round(margin), size)
