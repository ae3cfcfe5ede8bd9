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
    return list(images.detach().cpu().float().numpy())


def to_masks(mask: Tensor) -> list[Image]:
    """Nodes put out a MASK with two, three or four dimensions."""
    return to_frames(mask.unsqueeze(0).flatten(0, -3))


def with_progress(items: Iterable[T], total: int) -> Iterator[T]:
    """Moves the node's progress bar, and gives Cancel its chance, at each item."""
    bar = comfy.utils.ProgressBar(total)
    for item in items:
        check_cancel()
        bar.update(1)
        yield item


def check_cancel() -> None:
    comfy.model_management.throw_exception_if_processing_interrupted()
