"""The finishing stage as a whole. Outside the matte the source passes through untouched."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..errors import GenEraserError
from ..shot.images import LEVEL, Image, as_float, as_type, at_most, mix, resize, size_of
from ..shot.plan import Box, Plan
from ..shot.shot import Shot
from .fill import Filler
from .views import CELL, RING
from .zones import CLEAR, Erasure, find_erasures

# In pixels at the tracking size.
FEATHER = 2


class Finished(NamedTuple):
    """`frame` has the source's size, channels and type."""

    frame: Image
    matte: Image


def composite(
    shot: Shot,
    results: Sequence[Sequence[Image]],
    plan: Plan | None = None,
    on_frame: Callable[[], None] = lambda: None,
) -> Iterator[Finished]:
    """`results` holds a remover's frames for each window, or for the whole clip if no `plan`.

    `on_frame` is called during the survey that comes before the first frame, and may raise.
    """
    planned = plan is not None
    plan = plan or Plan.whole(len(shot.frames), shot.size)
    plan.check_fits(len(shot.frames), shot.size)
    _check_results(plan, results)
    if not planned:
        _check_same_picture(shot, results[0])
    erasures = find_erasures(shot, plan, results, on_frame)
    filler = Filler(shot, erasures)
    for index in range(plan.frame_count):
        yield _finish(shot, index, erasures.get(index), filler)


def _finish(shot: Shot, index: int, erasure: Erasure | None, filler: Filler) -> Finished:
    frame, matte = shot.pictures[index].copy(), np.zeros(shot.size[::-1], np.float32)
    if erasure is None:
        return Finished(frame, matte)
    unit, hole = shot.camera.unit, erasure.zones > CLEAR
    box = Box.around(hole).padded(round((RING + CELL) * unit), shot.size)
    depth = cv2.distanceTransform(hole[box.slices].view(np.uint8), cv2.DIST_L2, 3)
    alpha = np.maximum((depth / (FEATHER * unit)).clip(0, 1), shot.masks[index][box.slices])
    if shot.protect:
        alpha *= ~shot.protect[index][box.slices]
    source = shot.frames[index][box.slices]
    blended = as_type(mix(as_float(source), filler.fill(index, box), alpha), frame.dtype)
    np.copyto(frame[box.slices][..., :3], blended, where=alpha[..., None] > 0)
    matte[box.slices] = alpha
    return Finished(frame, matte)


def _check_results(plan: Plan, results: Sequence[Sequence[Image]]) -> None:
    if len(results) != len(plan.windows):
        raise GenEraserError(
            f"The result comes in {len(results)} windows, where {len(plan.windows)} were expected. "
            "Connect the plan of the Conditioner that these windows came from."
        )
    for window, result in zip(plan.windows, results, strict=True):
        count = len(window.frames)
        if len(result) not in (count, window.padded_length):
            raise GenEraserError(
                f"The result has {len(result)} frames for {count} frames of the source. If the "
                "remover cut the clip, cut the source and the mask alike (Get Image from Batch)."
            )
        for index, frame in zip(window.frames, result, strict=False):
            if not np.isfinite(frame).all():
                raise GenEraserError(
                    f"The result has NaN or infinite values in frame {index}, as when half "
                    "precision overflows. Run the remover or its VAE in bf16 or fp32."
                )


def _check_same_picture(shot: Shot, result: Sequence[Image]) -> None:
    """A crop, taken for the whole picture, would count as changed everywhere."""
    index, size = (
        len(shot.frames) // 2,
        at_most(size_of(result[0]), min(96 * 54, math.prod(shot.size))),
    )
    source, mask = shot.crop_frame(index, Box(0, 0, *shot.size), size)
    painted = as_float(resize(result[index][..., :3], size))
    if mask.all():
        return
    before, after = (image[~mask] - np.median(image[~mask], axis=0) for image in (source, painted))
    contrast = np.median(np.abs(before))
    # Erasing a lamp may dim everything.
    after *= contrast / max(np.median(np.abs(after)), LEVEL)
    if np.median(np.abs(after - before)) > 0.4 * contrast + 4 * LEVEL:
        raise GenEraserError(
            "The result does not show the same picture as the source. If it comes from a GenEraser "
            "Conditioner, connect that node's plan; another remover's result must not be cropped "
            "or padded."
        )
