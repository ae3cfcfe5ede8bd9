"""Bipartite Text and the MC-MoE conditioner."""

from typing import Any, get_args

from comfy_api.latest import io
from torch import Tensor

from ..generaser_core.painter import Eraser, Painter
from ..generaser_core.planner import Planner
from ..generaser_core.recipes.quality import Quality
from ..generaser_core.shot.plan import Plan
from ..generaser_core.text.bipartite import BipartiteText
from .sockets import CATEGORY, Bar, PlanSocket, to_shot


class BipartiteTextNode(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GenEraserBipartiteText",
            display_name="GenEraser Bipartite Text",
            category=CATEGORY,
            description="The two-part prompt: what to erase, then the scene afterwards.",
            inputs=[
                io.String.Input("object", default="", tooltip="What to erase: 'the runner'."),
                io.String.Input(
                    "effects",
                    default="",
                    tooltip="What it causes: shadow, reflection, mirror, light, smoke or ripples.",
                ),
                io.String.Input(
                    "background",
                    default="",
                    multiline=True,
                    tooltip="The scene once it is gone, with whoever stays.",
                ),
            ],
            outputs=[io.String.Output("prompt", tooltip="For the Conditioner.")],
        )

    @classmethod
    def execute(cls, object: str, effects: str, background: str) -> io.NodeOutput:
        return io.NodeOutput(BipartiteText(object, effects, background).prompt)


class Conditioner(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GenEraserConditioner",
            display_name="GenEraser Conditioner",
            category=CATEGORY,
            description="Builds the text, mask and full branches, for each window of the clip.",
            inputs=[
                io.Model.Input("model", tooltip="Decides the working size and the window length."),
                io.Vae.Input("vae", tooltip="The model's VAE."),
                io.Image.Input("frames", tooltip="The clip, at any size and length."),
                io.Mask.Input(
                    "mask", tooltip="White on the object alone: one for each frame, or one for all."
                ),
                io.String.Input(
                    "prompt",
                    default="",
                    multiline=True,
                    tooltip="From Bipartite Text, or empty. It has no effect on a public remover.",
                ),
                io.Clip.Input(
                    "clip", optional=True, tooltip="umt5, for a GenEraser Wan checkpoint only."
                ),
                PlanSocket.Input(
                    "plan", optional=True, tooltip="Another Conditioner's windows, to use again."
                ),
                io.Combo.Input(
                    "quality",
                    options=list(get_args(Quality)),
                    default="standard",
                    optional=True,
                    tooltip="draft makes a large model's windows smaller. Set the Sampler's alike.",
                ),
            ],
            outputs=[
                io.Conditioning.Output(
                    "positive", is_output_list=True, tooltip="All three branches of each window."
                ),
                io.Conditioning.Output(
                    "negative", is_output_list=True, tooltip="Fills a stock sampler's socket."
                ),
                io.Latent.Output(
                    "latent", is_output_list=True, tooltip="An empty latent for each window."
                ),
                PlanSocket.Output("plan", tooltip="Where each window belongs, for Composite."),
            ],
        )

    @classmethod
    def execute(
        cls,
        model: Any,
        vae: Any,
        frames: Tensor,
        mask: Tensor,
        prompt: str,
        clip: Any = None,
        plan: Plan | None = None,
        quality: Quality = "standard",
    ) -> io.NodeOutput:
        shot = to_shot(frames, mask, progress=Bar())
        painter = Painter(Eraser(model, vae, prompt, clip), shot)
        if plan:
            plan.check_fits(shot.count, shot.size)
            plan.check_grid(painter.recipe.canvas)
        bar, planned, windows = Bar(), [], []
        for window in plan.windows if plan else Planner(painter, quality).windows():
            planned.append(window)
            windows.append(painter.condition(window))
            bar("conditioning", window.frames.stop, shot.count)
        plan = Plan(shot.count, shot.size, tuple(planned))
        positive = [window.conditioning for window in windows]
        return io.NodeOutput(positive, positive, [{"samples": w.latent} for w in windows], plan)
