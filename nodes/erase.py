"""The whole job in one node, streaming."""

from typing import Any, get_args

import latent_preview
from comfy_api.latest import io

from ..generaser_core.erase import Job
from ..generaser_core.painter import Eraser
from ..generaser_core.recipes.quality import Quality
from ..generaser_core.sampling import Sampling
from ..generaser_core.shot.formats import Format
from ..generaser_core.shot.shot import Marks, Shot
from .controls import ADVANCED, finishing_inputs, frame_input, to_finishing
from .saving import Destination
from .sockets import CATEGORY, Bar, mask_input, to_footage, to_masks, video_input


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
            inputs=[*_basic_inputs(), *_advanced_inputs(), *finishing_inputs()],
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
        protect, also = (None if given is None else to_masks(given) for given in (protect, also))
        shot = Shot(
            footage, to_masks(mask), Marks(protect, also, grow, first_frame, last_frame), bar
        )
        previewer = latent_preview.get_previewer(model.load_device, model.model.latent_format)

        def show(step: int, x0: Any, *_: Any) -> None:
            bar.preview = previewer and previewer.decode_latent_to_preview_image("JPEG", x0)

        sampling = Sampling(seed, quality=quality)
        Job(eraser, shot, sampling, finishing, bar, show).write(destination.outputs)
        return destination.node_output()


def _basic_inputs() -> list[Any]:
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
            multiline=True,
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
        io.Combo.Input(
            "format",
            options=list(get_args(Format)),
            tooltip="h264 plays anywhere. prores, ffv1 and png keep alpha; the last two "
            "are lossless.",
        ),
    ]


def _advanced_inputs() -> list[Any]:
    return [
        io.Clip.Input("clip", tooltip="umt5, for a GenEraser Wan checkpoint only.", **ADVANCED),
        mask_input("protect", "White here is never changed.", **ADVANCED),
        mask_input("also", "White here goes too, such as a shadow that was missed.", **ADVANCED),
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
        io.Int.Input(
            "grow", default=0, min=0, max=256, tooltip="Pixels to add round the mask.", **ADVANCED
        ),
        frame_input("first_frame", "The first frame to erase, from 0. Earlier ones pass through."),
        frame_input("last_frame", "The last frame to erase; -1 is the clip's last.", default=-1),
        io.Float.Input(
            "fps",
            default=24.0,
            min=0.01,
            max=1000,
            step=0.001,
            tooltip="The rate for an IMAGE. A VIDEO keeps its own.",
            **ADVANCED,
        ),
    ]
