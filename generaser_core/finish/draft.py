"""A model's result for one frame, in a form that can be laid over the source at any resolution."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..shot.box import Box, pieces
from ..shot.images import (
    LEVEL,
    Image,
    Mask,
    Matrix,
    Size,
    as_float,
    at_most,
    blur,
    fill_holes,
    grow,
    mean_square,
    mix,
    per_channel,
    resize,
    resize_mask,
    size_of,
)
from ..shot.picture import Picture
from ..shot.points import Points, look_up, transform
from ..shot.reel import crop_frame
from ..shot.shot import Shot
from .colour import colour_cast, local_cast
from .matte import change_matte, remote_part

# Results are compared with the source at this size or less, where a VAE's noise has averaged out.
COMPARED_AREA = 416 * 240
# The maps reach this many of the result's pixels beyond the change, for the margins round it.
BORDER = 16
# Detail fainter than this says nothing about whether the model kept it.
FAINT_DETAIL = 3 * LEVEL
# How far a change is doubted: for its edges, which the model places coarsely, and for its size.
EDGE_DOUBT, SIZE_DOUBT = 10.0, 0.7
# The error to expect where a result of this many pixels was painted over the object. A larger
# result comes from a larger model, and is trusted more.
PAINT_ERROR, PAINT_AREA = 60 * LEVEL, 144 * 88


@dataclass(frozen=True)
class Draft:
    """The maps cover the change's box at the result's resolution; `from_frame` leads to them.

    `kept` is the share of the source's fine detail that still belongs in the picture: all of it
    under a glow, none behind a hat. `doubt` is the squared error to expect outside the object, and
    `paint_doubt` inside it. `effects` is 1 where something other than the object has changed.
    `crop` is the part of the frame that the model saw, and `changes` are the parts that it changed.
    """

    crop: Box
    changes: list[Box]
    from_frame: Matrix
    source: Image
    result: Image
    kept: Image
    doubt: Image
    effects: Image
    paint_doubt: float

    def relight(
        self,
        pixels: Image,
        points: Points,
        detail: Image | float = 1.0,
        interpolation: int = cv2.INTER_LINEAR,
    ) -> Image:
        """The result at `points`, with the detail that the model kept of the source's `pixels`."""
        at = transform(points, self.from_frame)
        result, source = (look_up(part, at, interpolation) for part in (self.result, self.source))
        kept = per_channel(look_up(self.kept, at) * detail, pixels)
        return cv2.add(result, (pixels - source) * kept)

    def doubt_at(self, points: Points) -> Image:
        return look_up(self.doubt, transform(points, self.from_frame))

    def effects_in(self, box: Box, size: Size) -> Mask:
        """As a mask of a box of the frame, resized."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        levels, to_maps = (
            (255 * self.effects).astype(np.uint8),
            self.from_frame @ box.to_frame(size),
        )
        return cv2.warpAffine(levels, to_maps[:2], size, flags=flags) > 64


def make_draft(
    shot: Shot, index: int, picture: Picture, crop: Box, painted: Image, sensitivity: float = 1.0
) -> Draft | None:
    """From what a model `painted` for the `crop` of a frame; None if nothing is to change."""
    size = at_most(size_of(painted), crop.area)
    source, mask = crop_frame(shot, index, picture, crop, size)
    result = resize(as_float(painted[..., :3]), size)
    small = at_most(size, COMPARED_AREA)
    before, after, small_mask = (
        resize(source, small),
        resize(result, small),
        resize_mask(mask, small),
    )
    remote = remote_part(small_mask)
    cast = colour_cast(after, before, small_mask, remote)
    after = cv2.transform(after, cast)
    matte = change_matte(after, before, small_mask, remote, sensitivity)
    if not matte.any():
        return None

    inside = cv2.resize(grow(matte, 1).astype(np.float32), size)
    box = Box.around(inside > 0).padded(BORDER, size)
    tint = cv2.resize(local_cast(after, before, matte), size)
    effects = cv2.resize((matte & ~small_mask).astype(np.float32), size)
    source, result, tint, inside, effects, mask = (
        part[box.slices].copy() for part in (source, result, tint, inside, effects, mask)
    )
    result = mix(source, cv2.transform(result, cast) - tint, inside)
    from_frame = np.linalg.inv(crop.to_frame(size) @ box.to_frame(box.size))
    changes = [piece.moved(crop.to_frame(small)) for piece in pieces(matte)]
    kept, doubt = _judge_change(source, result, mask)
    paint_doubt = min(PAINT_AREA / math.prod(size), 1) ** 1.3 * PAINT_ERROR**2
    doubt = np.minimum(doubt, 2 * paint_doubt)
    return Draft(crop, changes, from_frame, source, result, kept, doubt, effects, paint_doubt)


def _judge_change(source: Image, result: Image, mask: Mask) -> tuple[Image, Image]:
    """`kept`, by regressing the result's detail on the source's, and `doubt`."""
    change = fill_holes(result - source, ~mask)
    detail, edges = source - blur(source, 1), change - blur(change, 1)
    energy = blur(mean_square(detail), 0.8) + FAINT_DETAIL**2
    kept = 1 + blur((detail * edges).mean(axis=2), 0.8) / energy
    doubt = EDGE_DOUBT * blur(mean_square(edges), 0.7) + SIZE_DOUBT * mean_square(change)
    return kept.clip(0, 1.3), doubt
