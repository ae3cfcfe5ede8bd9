"""Masks as people bring them, made into one bool mask for each frame."""

from collections.abc import Sequence

import numpy as np

from ..errors import GenEraserError
from .images import Image, Mask, Size, as_float, resize_mask

INVERTED = 0.85


def fit_masks(masks: Sequence[Image], count: int, size: Size, name: str = "mask") -> list[Mask]:
    """White is inside. One mask serves every frame; more are matched by index."""
    if len(masks) not in (1, count):
        raise GenEraserError(
            f"The {name} has {len(masks)} frames and the video has {count}. Give one {name} for "
            "each frame, or a single one for all of them."
        )
    fitted = [resize_mask(as_float(mask) > 0.5, size) for mask in masks]
    return fitted if len(fitted) == count else fitted * count


def check_object(masks: Sequence[Mask]) -> None:
    cover = float(np.mean([np.count_nonzero(mask) / mask.size for mask in masks]))
    if cover == 0:
        raise GenEraserError(
            "The mask is empty, so there is nothing to erase. Paint the object white on black. "
            "(In ComfyUI, Load Image gives an empty MASK for a picture without alpha: take its "
            "IMAGE through Convert Image to Mask.)"
        )
    if cover > INVERTED:
        raise GenEraserError(
            f"The mask covers {cover:.0%} of the video, so it looks inverted. White erases: "
            "invert the mask."
        )
