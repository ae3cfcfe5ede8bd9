"""The expert switch and the LD-CFG sampler."""

from typing import Any, get_args

import latent_preview
from comfy.samplers import KSampler
from comfy_api.latest import io

from ..generaser_core import erase
from ..generaser_core.model.experts import BOUNDARY
from ..generaser_core.model.guidance import Guidance, Mode
from ..generaser_core.model.patch import Conditioning
from ..generaser_core.recipes.quality import Quality
from ..generaser_core.sampling import AUTO, Conditioned, Sampling, sample, step_count
from .sockets import CATEGORY


class ExpertSwitch(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GenEraserExpertSwitch",
            display_name="GenEraser Expert Switch",
            category=CATEGORY,
            description="Both experts as one MODEL for any sampler. Add LoRAs before this node.",
            inputs=[
                io.Model.Input(
                    "locator",
                    tooltip="Runs at and above the boundary, and decides size, window and sigmas.",
                ),
                io.Model.Input(
                    "preserver", tooltip="Runs below the boundary. Any model with the same VAE."
                ),
                io.Float.Input(
                    "boundary",
                    default=BOUNDARY,
                    min=0.0,
                    max=1.0,
                    step=0.005,
                    tooltip="The sigma at which the Preserver takes over. Use the trained one.",
                ),
            ],
            outputs=[io.Model.Output("model", tooltip="One expert is in VRAM at a time.")],
        )

    @classmethod
    def execute(cls, locator: Any, preserver: Any, boundary: float) -> io.NodeOutput:
        return io.NodeOutput(erase.pair_experts(locator, preserver, boundary))


def _scale(name: str, default: float, tooltip: str) -> Any:
    return io.Float.Input(
        name, default=default, min=0, max=10, step=0.1, advanced=True, tooltip=tooltip
    )


class Sampler(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GenEraserSampler",
            display_name="GenEraser Sampler",
            category=CATEGORY,
            description="Samples each window under GenEraser's guidance.",
            inputs=[
                io.Model.Input("model", tooltip="From the Expert Switch or a remover's loader."),
                io.Conditioning.Input("positive", tooltip="From the Conditioner."),
                io.Latent.Input("latent", tooltip="From the Conditioner."),
                io.Int.Input(
                    "seed",
                    default=0,
                    max=2**64 - 1,
                    min=0,
                    control_after_generate=True,
                    tooltip="Of the noise.",
                ),
                io.Int.Input(
                    "steps",
                    default=0,
                    min=0,
                    max=1000,
                    tooltip="0 takes the model's own at this quality, such as 20 for SVOR.",
                ),
                io.Combo.Input(
                    "guidance",
                    options=list(get_args(Mode)),
                    tooltip="auto: the model's own at this quality. ld_cfg: learnt fusion. "
                    "mc_cfg: the two scales. single: one pass, unguided. A public remover takes "
                    "auto or single.",
                ),
                _scale("mask_scale", Guidance.mask_scale, "MC-CFG only: omega_m of Eq. 1."),
                _scale("text_scale", Guidance.text_scale, "MC-CFG only: omega_txt of Eq. 3."),
                io.Combo.Input(
                    "sampler_name",
                    options=[AUTO, *KSampler.SAMPLERS],
                    default=Sampling.sampler,
                    advanced=True,
                    tooltip="The solver. auto takes the model's own.",
                ),
                io.Combo.Input(
                    "scheduler",
                    options=[AUTO, *KSampler.SCHEDULERS],
                    default=Sampling.scheduler,
                    advanced=True,
                    tooltip="How the sigmas are spaced. auto takes the model's own.",
                ),
                io.Combo.Input(
                    "quality",
                    options=list(get_args(Quality)),
                    default=Sampling.quality,
                    optional=True,
                    tooltip="reference: the authors' schedule. standard: with the shortcuts that "
                    "were measured on this model. draft: with every shortcut.",
                ),
            ],
            outputs=[io.Latent.Output("latent", tooltip="For VAE Decode, then Composite.")],
        )

    @classmethod
    def execute(
        cls,
        model: Any,
        positive: Conditioning,
        latent: dict[str, Any],
        seed: int,
        steps: int,
        guidance: Mode,
        mask_scale: float,
        text_scale: float,
        sampler_name: str,
        scheduler: str,
        quality: Quality = Sampling.quality,
    ) -> io.NodeOutput:
        guiding = Guidance(guidance, mask_scale, text_scale)
        sampling = Sampling(seed, steps, sampler_name, scheduler, guiding, quality)
        preview = latent_preview.prepare_callback(model, step_count(model, sampling))
        samples = sample(model, Conditioned(positive, latent["samples"]), sampling, preview)
        return io.NodeOutput(latent | {"samples": samples})
