"""One full-size frame, kept in the pixel format that it came in.

Only the box being worked on becomes float RGB, and it is pasted back in that format. So no other
pixel ever takes the trip to RGB and back, which is slow and changes most of them.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import av
import cv2
import numpy as np

from .box import Box
from .images import Image, Mask, Size, as_float, as_type, mix, shrink, size_of
from .points import Points, look_up


class Patch(NamedTuple):
    """What takes the place of a picture's `box`, as far as `matte` says."""

    box: Box
    fill: Image
    matte: Image


class Picture(ABC):
    """Upright. Colours are float RGB, and may leave 0..1 where the format can."""

    @property
    def colour_reach(self) -> int:
        """How many pixels away a change of colour can show, where pixels share their colour."""
        return 0

    @property
    @abstractmethod
    def size(self) -> Size: ...

    @property
    @abstractmethod
    def bits(self) -> int: ...

    @property
    @abstractmethod
    def has_alpha(self) -> bool: ...

    @abstractmethod
    def rgb(self, box: Box, size: Size | None = None) -> Image:
        """A part of it, resized if asked."""

    @abstractmethod
    def sample(self, points: Points) -> Image:
        """Its colours at `points`."""

    @abstractmethod
    def luma(self, size: Size) -> Image:
        """Small, grey and in 8 bits."""

    @abstractmethod
    def bright(self) -> Mask:
        """Read as a mask: where it is bright and opaque, in any colour."""

    @abstractmethod
    def pixels(self) -> Image:
        """All of it as RGB or RGBA, in 8 or 16 bits or float."""

    @abstractmethod
    def pasted(self, patches: Sequence[Patch]) -> "Picture":
        """A copy that differs only where a matte is above 0."""

    @abstractmethod
    def to_av(self) -> av.VideoFrame: ...


@dataclass(frozen=True)
class Rgb(Picture):
    array: Image

    @property
    def size(self) -> Size:
        return size_of(self.array)

    @property
    def bits(self) -> int:
        return 8 * self.array.itemsize

    @property
    def has_alpha(self) -> bool:
        return bool(self.array.shape[2] == 4)

    def rgb(self, box: Box, size: Size | None = None) -> Image:
        return _colours(shrink(self.array[box.slices], size or box.size))

    def sample(self, points: Points) -> Image:
        return _colours(look_up(self.array, points, cv2.INTER_CUBIC))

    def luma(self, size: Size) -> Image:
        return as_type(
            cv2.cvtColor(self.rgb(Box.whole(self.size), size), cv2.COLOR_RGB2GRAY), np.uint8
        )

    def bright(self) -> Mask:
        red, green, blue, *alpha = cv2.split(self.array)
        brightness = as_float(cv2.max(cv2.max(red, green), blue))
        return (brightness * as_float(alpha[0]) if alpha else brightness) > 0.5

    def pixels(self) -> Image:
        return self.array

    def pasted(self, patches: Sequence[Patch]) -> "Rgb":
        array = self.array.copy() if patches else self.array
        for box, fill, matte in patches:
            colours = array[box.slices][..., :3]
            blended = as_type(mix(as_float(colours), fill, matte), array.dtype)
            np.copyto(colours, blended, where=matte[..., None] > 0)
        return Rgb(array)

    def to_av(self) -> av.VideoFrame:
        layout = rgb_layout(self.bits > 8, self.has_alpha)
        return av.VideoFrame.from_ndarray(np.ascontiguousarray(self.array), format=layout)


def rgb_layout(deep: bool, alpha: bool) -> str:
    return (("rgb24", "rgba"), ("rgb48le", "rgba64le"))[deep][alpha]


def _colours(pixels: Image) -> Image:
    return np.ascontiguousarray(as_float(pixels[..., :3]))
