"""What Erase is about to do, drawn on a few frames."""

from typing import Any

import numpy as np
import torch
from comfy_api.latest import io, ui

from ..generaser_core.overlay import overlays
from ..generaser_core.painter import Eraser
from ..generaser_core.recipes.quality import Quality
from .controls import job_inputs, to_marks
from .sockets import CATEGORY, Bar, to_shot


class Overlay(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GenEraserOverlay",
            display_name="GenEraser Overlay",
            category=CATEGORY,
            description="A look before the long run: the mask in magenta, the effects that a quick "
            "pass of the model finds in cyan, and the crop in white.",
            is_output_node=True,
            inputs=[
                io.Int.Input("count", default=3, min=1, max=16, tooltip="How many frames to show."),
                *job_inputs(multiline=False),
            ],
            outputs=[
                io.Model.Output("model", tooltip="Unchanged. On Erase, it makes this run first."),
                io.Image.Output("frames", tooltip="The frames that the node shows."),
            ],
        )

    @classmethod
    def execute(
        cls,
        count: int,
        model: Any,
        vae: Any,
        video: Any,
        mask: Any,
        prompt: str = "",
        quality: Quality = "standard",
        clip: Any = None,
        **marks: Any,
    ) -> io.NodeOutput:
        bar, eraser = Bar(), Eraser(model, vae, prompt, clip)
        shot = to_shot(video, mask, to_marks(**marks), bar)
        frames = torch.from_numpy(np.stack(list(overlays(eraser, shot, quality, count, bar))))
        return io.NodeOutput(model, frames, ui=ui.PreviewImage(frames))
