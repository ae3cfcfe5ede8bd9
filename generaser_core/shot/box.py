"""Rectangles of whole pixels."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from .images import Mask, Matrix, Size, scaling, translation

T = TypeVar("T")


class Box(NamedTuple):
    """`right` and `bottom` are just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def whole(cls, size: Size) -> "Box":
        return cls(0, 0, *size)

    @classmethod
    def around(cls, mask: Mask) -> "Box":
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(left, top, left + width, top + height)

    @classmethod
    def union(cls, boxes: Iterable["Box"]) -> "Box":
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def size(self) -> Size:
        return self.right - self.left, self.bottom - self.top

    @property
    def area(self) -> int:
        return math.prod(self.size)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def padded(self, margin: int, within: Size) -> "Box":
        left, top = max(self.left - margin, 0), max(self.top - margin, 0)
        right, bottom = min(self.right + margin, within[0]), min(self.bottom + margin, within[1])
        return Box(left, top, right, bottom)

    def meet(self, other: "Box") -> "Box":
        """What the two share. Its area is 0 if they are apart."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return Box(left, top, max(left, right), max(top, bottom))

    def gap(self, other: "Box") -> int:
        """Negative if they overlap."""
        across = max(self.left - other.right, other.left - self.right)
        return max(across, self.top - other.bottom, other.top - self.bottom)

    def inside(self, outer: "Box") -> "Box":
        """Counted from the corner of `outer`."""
        x, y = outer.left, outer.top
        return Box(self.left - x, self.top - y, self.right - x, self.bottom - y)

    def to_frame(self, size: Size) -> Matrix:
        """From the pixels of this box, resized to `size`, to those of the whole frame."""
        return translation(self.left, self.top) @ scaling(size, self.size)

    def moved(self, matrix: Matrix, rounding: bool = False) -> "Box":
        """Through a scaling and a shift: the pixels that it touches, or else the nearest box."""
        scale = np.tile(matrix.diagonal()[:2], 2)
        edges = (np.array(self) - 0.5) * scale + np.tile(matrix[:2, 2], 2) + 0.5
        outward = [*np.floor(edges[:2] + 1e-6), *np.ceil(edges[2:] - 1e-6)]
        return Box(*map(int, edges.round() if rounding else outward))


def pieces(mask: Mask) -> list[Box]:
    """A box round each connected part."""
    stats = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2]
    return [Box(x, y, x + width, y + height) for x, y, width, height, _ in stats[1:].tolist()]


def gather(items: Iterable[T], near: Callable[[list[T], list[T]], bool]) -> list[list[T]]:
    """In groups, of which no two are `near` each other."""
    groups: list[list[T]] = []
    for item in items:
        group = [item]
        while joined := [index for index, other in enumerate(groups) if near(other, group)]:
            group = groups.pop(joined[0]) + group
        groups.append(group)
    return groups
