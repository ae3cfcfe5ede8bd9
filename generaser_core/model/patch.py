"""The hooks that make a host MODEL run GenEraser's guidance under any sampler, at cfg 1."""

import logging
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from comfy.conds import CONDRegular
from comfy.patcher_extension import WrappersMP
from torch import Tensor

from ..errors import GenEraserError
from .branches import Conditions
from .denoiser import TIMESTEPS, Denoiser, Options, Parameterisation
from .guidance import Guidance

KEY = "generaser"
GUIDANCE = "generaser_guidance"
FAMILY = "generaser_family"
# The text travels in the host's own slot. The rest reach `_guide` as keywords with these names.
CARRIED = {field: f"generaser_{field}" for field in Conditions._fields if field != "text"}

Conditioning = list[list[Any]]
log = logging.getLogger(__name__)


def to_conditioning(conditions: Conditions, family: str) -> Conditioning:
    """One cond holds all three branches, since the host reorders and splits separate ones."""
    carried = {key: CONDRegular(getattr(conditions, field)) for field, key in CARRIED.items()}
    return [[conditions.text, {"model_conds": carried, FAMILY: family}]]


def add_hooks(model: Any, parameterisation: Parameterisation, family: str) -> None:
    model.add_wrapper_with_key(WrappersMP.OUTER_SAMPLE, KEY, partial(_check_inputs, family))
    model.add_wrapper_with_key(WrappersMP.PREPARE_SAMPLING, KEY, _budget_memory)
    model.add_wrapper_with_key(WrappersMP.CALC_COND_BATCH, KEY, _positive_only)
    model.add_wrapper_with_key(WrappersMP.DIFFUSION_MODEL, KEY, partial(_guide, parameterisation))


def has_fusion(model: Any) -> bool:
    return hasattr(model.model.diffusion_model, "fusion")


def with_guidance(model: Any, guidance: Guidance) -> Any:
    guided = model.clone()
    guided.model_options["transformer_options"][GUIDANCE] = guidance
    return guided


def _guide(
    parameterisation: Parameterisation,
    executor: Any,
    x: Tensor,
    timestep: Tensor,
    context: Tensor,
    clip_fea: Tensor | None,
    time_dim_concat: Tensor | None,
    options: Options,
    **kwargs: Any,
) -> Tensor:
    def dit(x: Tensor, timestep: Tensor, text: Tensor, transformer_options: Options) -> Any:
        return executor(x, timestep, text, clip_fea, time_dim_concat, transformer_options, **kwargs)

    given = Conditions(text=context, **{field: kwargs.pop(key) for field, key in CARRIED.items()})
    # The host has padded x with zeros to the DiT's input width.
    x = x[:, : given.reference.shape[1]]
    denoiser = Denoiser(dit, getattr(executor.class_obj, "fusion", None), parameterisation, options)
    return denoiser.velocity(x, timestep / TIMESTEPS, given, options.get(GUIDANCE, Guidance()))


def _check_inputs(family: str, executor: Any, noise: Tensor, *args: Any, **kwargs: Any) -> Any:
    guider = executor.class_obj
    uses_negative = not math.isclose(guider.cfg, 1)
    for socket, conds in guider.conds.items():
        if socket != "negative" or uses_negative:
            for cond in conds:
                _check_cond(cond, socket, family, noise)
    if uses_negative:
        log.warning(
            "GenEraser guides inside the model, so cfg %g has no effect. Use 1.", guider.cfg
        )
    return executor(noise, *args, **kwargs)


def _check_cond(cond: Options, socket: str, family: str, noise: Tensor) -> None:
    if cond.get(FAMILY) != family:
        raise GenEraserError(
            f"The {socket} conditioning was not made for this {family} model. Connect the outputs "
            "of a GenEraser Conditioner that was given the same model."
        )
    if cond["model_conds"][CARRIED["reference"]].cond.shape[1:] != noise.shape[1:]:
        raise GenEraserError(
            "The latent does not match the conditioning. Connect the latent output of the same "
            "GenEraser Conditioner."
        )


def _positive_only(executor: Any, model: Any, conds: list[Any], *args: Any, **kwargs: Any) -> Any:
    """The negative is the positive again, so a cfg above 1 must not cost a second pass."""
    return executor(model, conds[:1], *args, **kwargs) * len(conds)


def _budget_memory(
    executor: Any, model: Any, shape: Sequence[int], *args: Any, **kwargs: Any
) -> Any:
    """Branches take turns inside a block, but all three hidden states are alive at once."""
    batch, channels, frames, *size = shape
    return executor(model, [batch, channels, math.ceil(1.5 * frames), *size], *args, **kwargs)
