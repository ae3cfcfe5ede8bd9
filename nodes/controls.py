"""The inputs that several nodes share."""

from typing import Any, get_args

from comfy_api.latest import io
from torch import Tensor

from ..generaser_core.errors import GenEraserError
from ..generaser_core.finish.composite import Finishing
from ..generaser_core.finish.painted_plate import CleanPlate
from ..generaser_core.recipes.quality import Quality
from ..generaser_core.shot.footage import MOST_FRAMES
from ..generaser_core.shot.shot import Marks
from .sockets import mask_input, to_frames, to_masks, video_input

ADVANCED = {"optional": True, "advanced": True}


def frame_input(name: str, tooltip: str, default: int = 0) -> Any:
    return io.Int.Input(
        name, default=default, min=default, max=MOST_FRAMES, tooltip=tooltip, **ADVANCED
    )


def fps_input() -> Any:
    return io.Float.Input(
        "fps",
        default=24.0,
        min=0.01,
        max=1000,
        step=0.001,
        tooltip="The rate for an IMAGE. A VIDEO keeps its own.",
        **ADVANCED,
    )


def job_inputs(multiline: bool = True) -> list[Any]:
    """All that decides a plan. A `multiline` prompt takes half of a node's spare room."""
    return [
        io.Model.Input("model", tooltip="From the Expert Switch or a remover's loader."),
        io.Vae.Input("vae", tooltip="The model's VAE."),
        video_input("video", "The clip. One from Load Video is streamed, at any length and size."),
        mask_input(
            "mask",
            "White on the object alone, at any size: a MASK or a mask video, with a frame for each "
            "of the clip's or one for all.",
        ),
        io.String.Input(
            "prompt",
            default="",
            multiline=multiline,
            tooltip="The object and its effects, such as 'the runner and her shadow'. It may come "
            "from Bipartite Text or Describe, and has no effect on a public remover.",
        ),
        io.Combo.Input(
            "quality",
            options=list(get_args(Quality)),
            default="standard",
            tooltip="draft: a quick look. standard: only shortcuts known to be safe. reference: "
            "the authors' full schedule.",
        ),
        io.Clip.Input("clip", tooltip="umt5, for a GenEraser Wan checkpoint only.", **ADVANCED),
        mask_input("protect", "White here is never changed.", **ADVANCED),
        mask_input("also", "White here goes too, such as a shadow that was missed.", **ADVANCED),
        io.Int.Input(
            "grow", default=0, min=0, max=256, tooltip="Pixels to add round the mask.", **ADVANCED
        ),
        frame_input("first_frame", "The first frame to erase, from 0. Earlier ones pass through."),
        frame_input("last_frame", "The last frame to erase; -1 is the clip's last.", default=-1),
    ]


def to_marks(
    protect: Any = None, also: Any = None, grow: int = 0, first_frame: int = 0, last_frame: int = -1
) -> Marks:
    protect, also = (None if given is None else to_masks(given) for given in (protect, also))
    return Marks(protect, also, grow, first_frame, last_frame)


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
