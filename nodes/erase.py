"""The whole job in one node, streaming."""

from typing import Any, get_args

import latent_preview
from comfy_api.latest import io

from ..generaser_core.erase import Job
from ..generaser_core.painter import Eraser
from ..generaser_core.recipes.quality import Quality
from ..generaser_core.sampling import Sampling
from ..generaser_core.shot.formats import Format
from ..generaser_core.shot.shot import Shot
from .controls import ADVANCED, finishing_inputs, fps_input, job_inputs, to_finishing, to_marks
from .saving import Destination
from .sockets import CATEGORY, Bar, to_footage, to_masks


class Erase(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GenEraserErase",
            display_name="GenEraser Erase",
            category=CATEGORY,
            description="Erases the masked object and its effects from a clip of any length and "
            "size, and saves the result with the source's timing, colour and sound.",
            is_output_node=True,
            inputs=[*job_inputs(), *_own_inputs(), *finishing_inputs()],
            outputs=[
                io.Video.Output("video", tooltip="The finished clip, as it was saved."),
                io.Video.Output("matte", tooltip="White where it may differ from the source."),
            ],
        )

    @classmethod
    def execute(
        cls,
        model: Any,
        vae: Any,
        video: Any,
        mask: Any,
        prompt: str = "",
        quality: Quality = "standard",
        format: Format = "h264",
        filename_prefix: str = "generaser/erased",
        clip: Any = None,
        protect: Any = None,
        also: Any = None,
        seed: int = 0,
        grow: int = 0,
        first_frame: int = 0,
        last_frame: int = -1,
        fps: float = 24.0,
        **controls: Any,
    ) -> io.NodeOutput:
        bar, eraser, finishing = Bar(), Eraser(model, vae, prompt, clip), to_finishing(**controls)
        footage = to_footage(video, fps, format != "h264", bar)
        destination = Destination(filename_prefix, format, footage.size)
        marks = to_marks(protect, also, grow, first_frame, last_frame)
        shot = Shot(footage, to_masks(mask), marks, bar)
        previewer = latent_preview.get_previewer(model.load_device, model.model.latent_format)

        def show(step: int, x0: Any, *_: Any) -> None:
            bar.preview = previewer and previewer.decode_latent_to_preview_image("JPEG", x0)

        sampling = Sampling(seed, quality=quality)
        Job(eraser, shot, sampling, finishing, bar, show).write(destination.outputs)
        return destination.node_output()


def _own_inputs() -> list[Any]:
    return [
        io.Combo.Input(
            "format",
            options=list(get_args(Format)),
            tooltip="h264 plays anywhere. prores, ffv1 and png keep alpha; the last two "
            "are lossless.",
        ),
        io.String.Input(
            "filename_prefix",
            default="generaser/erased",
            tooltip="Where in the output folder the result and its matte are saved.",
            **ADVANCED,
        ),
        io.Int.Input(
            "seed",
            default=0,
            min=0,
            max=2**64 - 1,
            control_after_generate=io.ControlAfterGenerate.fixed,
            tooltip="Of the noise.",
            **ADVANCED,
        ),
        fps_input(),
    ]
