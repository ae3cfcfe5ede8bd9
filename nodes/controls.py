"""The finishing controls, which Erase and Composite share."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..generaser_core.errors import GenEraserError
from ..generaser_core.finish.composite import Finishing
from ..generaser_core.finish.painted_plate import CleanPlate
from ..generaser_core.shot.footage import MOST_FRAMES
from .sockets import to_frames

ADVANCED = {"optional": True, "advanced": True}


def frame_input(name: str, tooltip: str, default: int = 0) -> Any:
    return io.Int.Input(
        name, default=default, min=default, max=MOST_FRAMES, tooltip=tooltip, **ADVANCED
    )


def finishing_inputs() -> list[Any]:
    return [
        io.Float.Input(
            "sensitivity",
            default=Finishing.sensitivity,
            min=0.25,
            max=4,
            step=0.05,
            tooltip="Raise it if faint effects stay; lower it if the matte takes too much.",
            **ADVANCED,
        ),
        io.Float.Input(
            "regrain",
            default=Finishing.regrain,
            min=0,
            max=2,
            step=0.05,
            tooltip="Adds the source's grain where the fill is smoother. 1 matches it.",
            **ADVANCED,
        ),
        io.Image.Input(
            "plate",
            tooltip="One frame with the object painted out. It follows the camera.",
            **ADVANCED,
        ),
        frame_input("plate_frame", "The frame that the plate was painted on, counted from 0."),
    ]


def to_finishing(
    sensitivity: float = Finishing.sensitivity,
    regrain: float = Finishing.regrain,
    plate: Tensor | None = None,
    plate_frame: int = 0,
) -> Finishing:
    if plate is not None and len(plate) != 1:
        raise GenEraserError(f"The clean plate has {len(plate)} images. Connect just one.")
    painted = None if plate is None else CleanPlate(to_frames(plate)[0], plate_frame)
    return Finishing(sensitivity, regrain, painted)
