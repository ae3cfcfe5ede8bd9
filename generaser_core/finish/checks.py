"""Whether a remover's result can be finished at all."""

from collections.abc import Sequence

import numpy as np

from ..errors import GenEraserError
from ..shot.images import LEVEL, Image, as_float, at_most, blur, fill_holes, resize, size_of
from ..shot.plan import Plan
from ..shot.reel import crop_frame
from ..shot.shot import Shot
from .outlook import Painted

# As a share of the picture's length: what is smoother than this may be an effect.
GLOW = 0.08


def match_results(
    shot: Shot, results: Sequence[Sequence[Image]], plan: Plan | None = None
) -> list[Painted]:
    """`results` holds a remover's frames for each window, or for the whole clip if no `plan`."""
    planned = plan is not None
    plan = plan or Plan.whole(shot.count, shot.size)
    plan.check_fits(shot.count, shot.size)
    _check_counts(plan, results)
    painted = [Painted(*pair) for pair in zip(plan.windows, results, strict=True)]
    for window in painted:
        check_finite(window)
    if not planned:
        _check_same_picture(shot, results[0])
    return painted


def check_finite(painted: Painted) -> None:
    for index, frame in zip(painted.window.frames, painted.frames, strict=False):
        if not np.isfinite(frame).all():
            raise GenEraserError(
                f"The result has NaN or infinite values in frame {index}, as when half "
                "precision overflows. Run the remover or its VAE in bf16 or fp32."
            )


def _check_counts(plan: Plan, results: Sequence[Sequence[Image]]) -> None:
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


def _check_same_picture(shot: Shot, result: Sequence[Image]) -> None:
    """A crop, taken for the whole picture, would count as changed everywhere."""
    index, size = shot.count // 2, at_most(size_of(result[0]), min(96 * 54, shot.whole.area))
    source, mask = crop_frame(shot, index, shot.footage.cursor()(index), shot.whole, size)
    painted = as_float(resize(result[index][..., :3], size))
    if mask.all():
        return
    # Erasing a lamp may take a wide glow away, or dim everything.
    filled = (fill_holes(image, ~mask) for image in (source, painted))
    before, after = ((image - blur(image, GLOW * max(size)))[~mask] for image in filled)
    contrast = np.median(np.abs(before))
    after *= contrast / max(np.median(np.abs(after)), LEVEL)
    if np.median(np.abs(after - before)) > 0.4 * contrast + 4 * LEVEL:
        raise GenEraserError(
            "The result does not show the same picture as the source. If it comes from a GenEraser "
            "Conditioner, connect that node's plan; another remover's result must not be cropped "
            "or padded."
        )
