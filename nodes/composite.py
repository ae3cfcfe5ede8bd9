"""The finishing stage, for our sampler's result or any other remover's."""

from collections.abc import Sequence
from typing import Any

import torch
from comfy_api.latest import io
from torch import Tensor

from ..generaser_core.errors import GenEraserError
from ..generaser_core.finish.checks import match_results
from ..generaser_core.finish.composite import Finisher
from ..generaser_core.progress import watched
from ..generaser_core.shot.plan import Plan
from ..generaser_core.shot.shot import Marks
from .controls import finishing_inputs, to_finishing
from .sockets import CATEGORY, Bar, PlanSocket, to_frames, to_masks, to_shot


class Composite(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GenEraserComposite",
            display_name="GenEraser Composite",
            category=CATEGORY,
            description="Puts a remover's result into the source at full resolution. Everything "
            "that the remover did not mean to change stays the source's own pixels.",
            is_input_list=True,
            inputs=[
                io.Image.Input("source", tooltip="The original frames."),
                io.Mask.Input("mask", tooltip="The object's mask, as the remover got it."),
                io.Image.Input("result", tooltip="The remover's frames, at any size."),
                PlanSocket.Input(
                    "plan", optional=True, tooltip="From the Conditioner. Other removers have none."
                ),
                io.Mask.Input("protect", optional=True, tooltip="White here is never changed."),
                *finishing_inputs(),
            ],
            outputs=[
                io.Image.Output("frames", tooltip="The finished clip, at the source's size."),
                io.Mask.Output("matte", tooltip="Where the finished clip may differ from it."),
            ],
        )

    @classmethod
    def execute(
        cls,
        source: list[Tensor],
        mask: list[Tensor],
        result: list[Tensor],
        plan: Sequence[Plan | None] = (None,),
        protect: Sequence[Tensor] = (),
        **controls: list[Any],
    ) -> io.NodeOutput:
        if max(len(source), len(mask), len(plan), len(protect)) > 1:
            raise GenEraserError(
                "Composite finishes one clip at a time, and got a list of sources, masks or "
                "plans. Join frames with Rebatch Images, or queue each clip by itself."
            )
        bar, marks = Bar(), Marks(protect=to_masks(protect[0]) if protect else None)
        shot = to_shot(source[0], mask[0], marks, bar)
        painted = match_results(shot, [to_frames(window) for window in result], plan[0])
        finishing = to_finishing(**{name: values[0] for name, values in controls.items()})
        finished = Finisher(shot, finishing).composite(painted)
        mattes = torch.empty(source[0].shape[:3])
        frames = torch.empty(*mattes.shape, max(source[0].shape[3], 3))
        for index, done in enumerate(watched(finished, bar, "finishing", shot.count)):
            frames[index], mattes[index] = (
                torch.from_numpy(done.frame),
                torch.from_numpy(done.matte),
            )
        return io.NodeOutput(frames, mattes)
