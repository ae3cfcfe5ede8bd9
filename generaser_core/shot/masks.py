"""Masks as people bring them, made into one compact mask for each frame."""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..errors import GenEraserError
from .box import Box
from .images import Image, Mask, Size, as_float, grow, resize_mask, size_of

INVERTED = 0.85


class Stencil(NamedTuple):
    """A mask as its bounding box, and what it holds there."""

    box: Box
    mask: Mask

    @classmethod
    def of(cls, mask: Mask) -> "Stencil":
        box = Box.around(mask)
        return cls(box, mask[box.slices].copy())

    def within(self, box: Box, size: Size | None = None) -> Mask:
        """The mask in any box, resized if asked."""
        if size and 2 * size[0] < box.size[0] and 2 * size[1] < box.size[1]:
            return self._shrunk(box, size)
        mask, shared = np.zeros(box.size[::-1], bool), self.box.meet(box)
        if shared.area:
            mask[shared.inside(box).slices] = self.mask[shared.inside(self.box).slices]
        return resize_mask(mask, size or box.size)

    def joined(self, other: "Stencil") -> "Stencil":
        box = Box.union([part.box for part in (self, other) if part.box.area] or [self.box])
        return Stencil(box, self.within(box) | other.within(box))

    def grown(self, radius: int, size: Size) -> "Stencil":
        box = self.box.padded(radius, size)
        return Stencil(box, grow(self.within(box), radius)) if radius and self.box.area else self

    def _shrunk(self, box: Box, size: Size) -> Mask:
        """Only the stencil's own part is resized, which in a large frame is far less work."""
        mask, to_frame = np.zeros(size[::-1], bool), box.to_frame(size)
        if (shared := self.box.meet(box)).area:
            part = shared.moved(np.linalg.inv(to_frame))
            mask[part.slices] = resize_mask(self.within(part.moved(to_frame, True)), part.size)
        return mask


NOTHING = Stencil(Box(0, 0, 0, 0), np.zeros((0, 0), bool))


class Masks:
    """A stencil for each of `frames`, in a few kilobytes. Other frames have NOTHING."""

    def __init__(self, frames: range, stencils: Iterable[Stencil]) -> None:
        self._frames = frames
        self._packed = [(box, zlib.compress(np.packbits(mask).data, 1)) for box, mask in stencils]

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, index: int) -> Stencil:
        if index not in self._frames:
            return NOTHING
        box, packed = self._packed[index - self._frames.start if len(self) > 1 else 0]
        bits = np.unpackbits(np.frombuffer(zlib.decompress(packed), np.uint8), count=box.area)
        return Stencil(box, bits.view(bool).reshape(box.size[::-1]))


def fit_masks(masks: Iterable[Image], count: int, frames: range, size: Size, name: str) -> Masks:
    """White is inside. One serves all frames, or there is one for each, or each of `frames`."""
    given = 0

    def stencils() -> Iterator[Stencil]:
        nonlocal given
        for given, mask in enumerate(masks, start=1):
            if given <= count:
                yield _fit(mask, size)

    fitted = Masks(range(count), stencils())
    if given not in (1, count, len(frames)):
        part = f", of which {len(frames)} are in the range" if len(frames) < count else ""
        raise GenEraserError(
            f"The {name} has {given} frames and the video has {count}{part}. Give one {name} for "
            "each frame, or a single one for all of them."
        )
    if given in (1, count):
        return fitted
    return Masks(frames, (fitted[index] for index in range(given)))


def check_object(masks: Iterable[Stencil], size: Size, where: str) -> None:
    cover = float(np.mean([np.count_nonzero(mask) for _, mask in masks])) / (size[0] * size[1])
    if cover == 0:
        raise GenEraserError(
            f"The mask is empty{where}, so there is nothing to erase. Paint the object white on "
            "black. (In ComfyUI, Load Image gives an empty MASK for a picture without alpha: take "
            "its IMAGE through Convert Image to Mask.)"
        )
    if cover > INVERTED:
        raise GenEraserError(
            f"The mask covers {cover:.0%} of the video, so it looks inverted. White erases: "
            "invert the mask."
        )


def _fit(image: Image, size: Size) -> Stencil:
    mask = image if image.dtype == bool else as_float(image) > 0.5
    return Stencil.of(mask if size_of(mask) == size else resize_mask(mask, size))
