"""What a vision-language model is shown of one frame: RGB in 8 bits, at a size it reads quickly."""

from typing import NamedTuple

import cv2
import numpy as np

from ..shot.images import (
    Image,
    Mask,
    as_float,
    as_type,
    at_most,
    fill_holes,
    grow,
    resize,
    resize_mask,
    size_of,
)

SCENE_AREA = 768 * 432
CUT_OUT_SIDE = 448
CUT_OUT_MARGIN = 0.1


class Pictures(NamedTuple):
    scene: Image
    cut_out: Image
    without_object: Image


def pictures_of(frame: Image, mask: Mask) -> Pictures:
    frame = frame[..., :3]
    size = at_most(size_of(frame), SCENE_AREA)
    scene = as_float(resize(frame, size))
    shown = scene, _cut_out(frame, mask), _smeared(scene, resize_mask(mask, size))
    return Pictures(*(as_type(picture, np.uint8) for picture in shown))


def _cut_out(frame: Image, mask: Mask) -> Image:
    """The object alone, filling a white square. Taken at full size, since it may be tiny."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    box = np.s_[y : y + height, x : x + width]
    alone = np.where(mask[box][..., None], as_float(frame[box]), 1)
    side = round(max(width, height) * (1 + 2 * CUT_OUT_MARGIN))
    margins = [((side - length) // 2, (side - length + 1) // 2) for length in (height, width)]
    square = np.pad(alone, [*margins, (0, 0)], constant_values=1)
    return resize(square, (CUT_OUT_SIDE, CUT_OUT_SIDE))


def _smeared(scene: Image, mask: Mask) -> Image:
    """A small model describes whatever it sees, so the object must go, and its silhouette too."""
    return fill_holes(scene, ~grow(mask, 0.15 * np.count_nonzero(mask) ** 0.5 + 2))
