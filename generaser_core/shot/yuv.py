"""A picture in planes of luma and chroma, as nearly every video stores it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation

from .box import Box
from .images import Image, Mask, Matrix, Size, as_type, per_channel, scaling, shrink, size_of
from .picture import Patch, Picture, Rgb, rgb_layout
from .points import Points, look_up

PLANAR = re.compile(r"yuv[aj]?4(20|22|44)p(\d+le)?")
# The default conversion darkens luma by a level on each trip.
ACCURATE = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# Red's and blue's shares of luma, by FFmpeg's code for the matrix. As in ComfyUI, the rest and the
# untagged count as BT.601.
SHARES = {1: (0.2126, 0.0722), 4: (0.3, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}
BT601 = 0.299, 0.114
# No colour that is half bright has less luma than this.
DARKEST_BRIGHT = 0.025


@dataclass(frozen=True)
class Yuv(Picture):
    """`planes` are Y, Cb, Cr and perhaps alpha; `layout` and the tags are FFmpeg's."""

    planes: Sequence[Image]
    layout: str
    colorspace: int
    color_range: int

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Yuv":
        full = frame.color_range == ColorRange.JPEG or "j" in frame.format.name
        layout = frame.format.name.replace("j", "")
        levels = ColorRange.JPEG if full else ColorRange.MPEG
        return cls(_planes(frame), layout, frame.colorspace, levels)

    @property
    def size(self) -> Size:
        return size_of(self.planes[0])

    @property
    def bits(self) -> int:
        return int(self.layout.partition("p")[2].removesuffix("le") or 8)

    @property
    def has_alpha(self) -> bool:
        return len(self.planes) == 4

    @property
    def colour_reach(self) -> int:
        return 0 if self._steps == (1, 1) else 4

    def rgb(self, box: Box, size: Size | None = None) -> Image:
        size, (luma, *chroma) = size or box.size, self.planes[:3]
        parts: list[Image]
        if 2 * size[0] <= box.size[0]:
            # The chroma planes are shrunk too, and half a sample at their edge is of no account.
            parts = [plane[self._in_chroma(box).slices].astype(np.float32) for plane in chroma]
        else:
            wide = self._in_chroma(box.padded(2, self.size))
            covered = self._in_luma(wide)
            parts = [
                cv2.resize(plane[wide.slices].astype(np.float32), covered.size) for plane in chroma
            ]
            parts = [part[box.inside(covered).slices] for part in parts]
        return self._to_rgb([shrink(part, size) for part in (luma[box.slices], *parts)])

    def sample(self, points: Points) -> Image:
        in_chroma = cv2.transform(points, scaling(self._steps, (1, 1))[:2])
        chroma = (look_up(plane, in_chroma) for plane in self.planes[1:3])
        return self._to_rgb([look_up(self.planes[0], points, cv2.INTER_CUBIC), *chroma])

    def luma(self, size: Size) -> Image:
        return cv2.convertScaleAbs(shrink(self.planes[0], size), alpha=2 ** (8 - self.bits))

    def bright(self) -> Mask:
        if self.has_alpha:
            return Rgb(self.pixels()).bright()
        mask = np.zeros(self.size[::-1], bool)
        black = float(self._encoding()[0, 3])
        box = Box.around(self.planes[0] > round(black + DARKEST_BRIGHT * 2**self.bits))
        if box.area:
            mask[box.slices] = Rgb(self.rgb(box)).bright()
        return mask

    def pixels(self) -> Image:
        if self.bits == 8:
            layout = rgb_layout(False, self.has_alpha)
            return self.to_av().to_ndarray(format=layout, interpolation=ACCURATE)
        # FFmpeg's white in 16 bits is 65280, against which a patch would show.
        alpha = [plane * np.float32(1 / (2**self.bits - 1)) for plane in self.planes[3:]]
        return as_type(cv2.merge([self.rgb(Box.whole(self.size)), *alpha]), np.uint16)

    def pasted(self, patches: Sequence[Patch]) -> "Yuv":
        if not patches:
            return self
        planes = [*(plane.copy() for plane in self.planes[:3]), *self.planes[3:]]
        for box, fill, matte in patches:
            values = cv2.transform(fill, self._encoding())
            self._blend(planes[0][box.slices], values[..., 0] * matte, matte)
            weighted = values * per_channel(matte, values)
            weighted[..., 0] = matte
            # A chroma sample stays as it is if any of its pixels must.
            free = self._subsample((matte == 0).astype(np.float32), box) == 0
            weight, *chroma = (part * free for part in cv2.split(self._subsample(weighted, box)))
            for plane, part in zip(planes[1:3], chroma, strict=True):
                self._blend(plane[self._in_chroma(box).slices], part, weight)
        return replace(self, planes=planes)

    def to_av(self) -> av.VideoFrame:
        frame = av.VideoFrame(*self.size, self.layout)
        frame.colorspace, frame.color_range = self.colorspace, self.color_range
        for target, plane in zip(_planes(frame), self.planes, strict=True):
            target[:] = plane
        return frame

    @property
    def _steps(self) -> Size:
        """How many pixels across and down share a chroma sample."""
        return 1 if "444" in self.layout else 2, 2 if "420" in self.layout else 1

    def _in_chroma(self, box: Box) -> Box:
        return box.moved(scaling(self._steps, (1, 1)))

    def _in_luma(self, box: Box) -> Box:
        return box.moved(scaling((1, 1), self._steps))

    def _subsample(self, image: Image, box: Box) -> Image:
        samples = self._in_chroma(box)
        covered = self._in_luma(samples)
        left, top, right, bottom = np.abs(np.subtract(box, covered)).tolist()
        padded = cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_REPLICATE)
        return cv2.resize(padded, samples.size, interpolation=cv2.INTER_AREA)

    def _blend(self, samples: Image, weighted: Image, weight: Image) -> None:
        samples[:] = np.rint(samples * (1 - weight) + weighted).clip(0, 2**self.bits - 1)

    def _encoding(self) -> Matrix:
        return _matrices(self.colorspace, self.color_range, self.bits)[0]

    def _to_rgb(self, planes: Sequence[Image]) -> Image:
        decoding = _matrices(self.colorspace, self.color_range, self.bits)[1]
        return cv2.transform(
            cv2.merge([p.astype(np.float32, copy=False) for p in planes]), decoding
        )


@cache
def _matrices(colorspace: int, color_range: int, bits: int) -> tuple[Matrix, Matrix]:
    """From RGB to stored values, and back."""
    red, blue = SHARES.get(colorspace, BT601)
    luma = np.array([red, 1 - red - blue, blue])
    rows = [luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)]
    unit, full = 2 ** (bits - 8), color_range == ColorRange.JPEG
    gains = np.full(3, 2**bits - 1) if full else unit * np.array([219, 224, 224])
    matrix = np.eye(4)
    matrix[:3, :3] = gains[:, None] * np.array(rows)
    matrix[:3, 3] = unit * np.array([0 if full else 16, 128, 128])
    return matrix[:3], np.linalg.inv(matrix)[:3]


def _planes(frame: av.VideoFrame) -> list[Image]:
    """Views of the frame's own memory."""
    planes: Sequence[Any] = frame.planes
    dtype = np.uint16 if frame.format.components[0].bits > 8 else np.uint8
    return [
        np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width] for plane in planes
    ]
