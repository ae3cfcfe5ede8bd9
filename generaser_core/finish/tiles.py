"""An image as one row for each square tile, so that work can skip the tiles that need none."""

import math
from typing import NamedTuple

import cv2
from einops import rearrange

from ..shot.images import Image, Size


class Tiles(NamedTuple):
    size: Size
    side: int

    @property
    def landmarks(self) -> list[int]:
        """Where a row holds its tile's corners, the middles of its edges and its centre."""
        steps = 0, self.side // 2, self.side - 1
        return [y * self.side + x for y in steps for x in steps]

    def cut(self, image: Image) -> Image:
        right, bottom = (-length % self.side for length in self.size)
        padded = cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_REPLICATE)
        return rearrange(padded, "(y h) (x w) ... -> (y x) (h w) ...", h=self.side, w=self.side)

    def join(self, rows: Image) -> Image:
        across = math.ceil(self.size[0] / self.side)
        image = rearrange(rows, "(y x) (h w) ... -> (y h) (x w) ...", x=across, h=self.side)
        return image[: self.size[1], : self.size[0]]
