"""Between the host's sockets and the core's types."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import comfy.model_management
import comfy.utils
from comfy_api.latest import io
from torch import Tensor

from ..generaser_core.shot.images import Image

CATEGORY = "GenEraser"
PlanSocket = io.Custom("GENERASER_PLAN")
T = TypeVar("T")


def to_frames(images: Tensor) -> list[Image]:
    """Views of an IMAGE, where it already is float32 on the CPU."""
    if images.shape[-1] == 1:
        images = images.expand(-1, -1, -1, 3).contiguous()
    return list(images.detach().cpu().float().numpy())


def to_masks(mask: Tensor) -> list[Image]:
    """Nodes put out a MASK with two, three or four dimensions."""
    mask = mask[..., 0] if mask.ndim == 4 and mask.shape[-1] == 1 else mask
    return list(mask.detach().cpu().float().unsqueeze(0).flatten(0, -3).numpy())


def with_progress(items: Iterable[T], total: int) -> Iterator[T]:
    """Moves the node's progress bar, and gives Cancel its chance, at each item."""
    bar = comfy.utils.ProgressBar(total)
    for item in items:
        check_cancel()
        bar.update(1)
        yield item


def check_cancel() -> None:
    comfy.model_management.throw_exception_if_processing_interrupted()
