"""The hooks that make a host MODEL run its own guidance under any sampler, at cfg 1."""

import logging
import math
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any, ClassVar, NamedTuple, Protocol

from comfy.conds import CONDRegular
from comfy.patcher_extension import WrappersMP
from torch import Tensor

from ..errors import GenEraserError
from .denoiser import Options, with_fast_attention
from .experts import experts_of
from .guidance import Guidance

KEY = "generaser"
GUIDANCE = "generaser_guidance"
NEGATIVE = uuid.uuid4()

# What one model reads for one window. "reference" is always there, in the latent's own shape.
Inputs = dict[str, Tensor]
Conditioning = list[list[Any]]
log = logging.getLogger(__name__)


class Step(NamedTuple):
    """One call from the sampler. `dit` runs `network`, and is called as WanModel.forward is."""

    x: Tensor
    timestep: Tensor
    inputs: Inputs
    guidance: Guidance
    dit: Callable[..., Tensor]
    network: Any
    options: Options

    def run(self, x: Tensor, text: Tensor | None, **arguments: Any) -> Tensor:
        """One pass of the DiT."""
        options = with_fast_attention(self.options, x.device)
        return self.dit(x, self.timestep, text, transformer_options=options, **arguments)

    def as_negative(self) -> "Step":
        """Labelled as the host labels CFG's second pass, so that a cache keeps the two apart."""
        labels = {"cond_or_uncond": [1], "uuids": [NEGATIVE]}
        return self._replace(options=self.options | labels)


class Predictor(Protocol):
    """The part of a recipe that sampling needs. Models of one `family` read the same inputs."""

    family: str
    # How much more memory a step takes than the host expects of a Wan.
    memory_factor: ClassVar[float]

    def predict(self, step: Step) -> Tensor: ...


def to_conditioning(by_family: dict[str, Inputs]) -> Conditioning:
    """One cond holds everything, since the host reorders and splits separate ones.

    The host's text slot stays empty: two experts may each read a text of their own.
    """
    carried = {
        _prefix(family) + name: CONDRegular(tensor)
        for family, inputs in by_family.items()
        for name, tensor in inputs.items()
    }
    return [[None, {"model_conds": carried}]]


def add_hooks(model: Any, predictor: Predictor) -> None:
    model.set_attachments(KEY, predictor)
    budget = partial(_budget_memory, predictor.memory_factor)
    model.add_wrapper_with_key(WrappersMP.OUTER_SAMPLE, KEY, _check_inputs)
    model.add_wrapper_with_key(WrappersMP.PREPARE_SAMPLING, KEY, budget)
    model.add_wrapper_with_key(WrappersMP.CALC_COND_BATCH, KEY, _positive_only)
    model.add_wrapper_with_key(WrappersMP.DIFFUSION_MODEL, KEY, partial(_guide, predictor))


def predictor_of(model: Any) -> Any:
    """None for a MODEL from elsewhere."""
    return model.get_attachment(KEY)


def with_guidance(model: Any, guidance: Guidance) -> Any:
    guided = model.clone()
    guided.model_options["transformer_options"][GUIDANCE] = guidance
    return guided


def _prefix(family: str) -> str:
    """Of the keywords under which the host hands a family's inputs to `_guide`."""
    return f"{KEY}/{family}/"


def _guide(
    predictor: Predictor,
    executor: Any,
    x: Tensor,
    timestep: Tensor,
    _text: None,
    clip_fea: Tensor | None,
    time_dim_concat: Tensor | None,
    options: Options,
    **kwargs: Any,
) -> Tensor:
    prefix = _prefix(predictor.family)
    inputs = {k.removeprefix(prefix): kwargs.pop(k) for k in list(kwargs) if k.startswith(prefix)}

    def dit(
        x: Tensor,
        timestep: Tensor,
        text: Tensor | None,
        transformer_options: Options,
        clip_fea: Tensor | None = clip_fea,
        **own: Any,
    ) -> Any:
        positional = x, timestep, text, clip_fea, time_dim_concat, transformer_options
        return executor(*positional, **kwargs | own)

    # The host has padded x with zeros to the DiT's input width.
    x = x[:, : inputs["reference"].shape[1]]
    guidance = options.get(GUIDANCE, Guidance())
    return predictor.predict(Step(x, timestep, inputs, guidance, dit, executor.class_obj, options))


def _check_inputs(executor: Any, noise: Tensor, *args: Any, **kwargs: Any) -> Any:
    guider = executor.class_obj
    uses_negative = not math.isclose(guider.cfg, 1)
    for socket, conds in guider.conds.items():
        if socket != "negative" or uses_negative:
            for cond, expert in product(conds, experts_of(guider.model_patcher)):
                _check_cond(cond, socket, predictor_of(expert).family, noise)
    if uses_negative:
        log.warning(
            "GenEraser guides inside the model, so cfg %g has no effect. Use 1.", guider.cfg
        )
    return executor(noise, *args, **kwargs)


def _check_cond(cond: Options, socket: str, family: str, noise: Tensor) -> None:
    reference = cond["model_conds"].get(_prefix(family) + "reference")
    if reference is None:
        raise GenEraserError(
            f"The {socket} conditioning was not made for this {family} model. Connect the outputs "
            "of a GenEraser Conditioner that was given the same model."
        )
    if reference.cond.shape[1:] != noise.shape[1:]:
        raise GenEraserError(
            "The latent does not match the conditioning. Connect the latent output of the same "
            "GenEraser Conditioner."
        )


def _positive_only(executor: Any, model: Any, conds: list[Any], *args: Any, **kwargs: Any) -> Any:
    """The negative is the positive again, so a cfg above 1 must not cost a second pass."""
    return executor(model, conds[:1], *args, **kwargs) * len(conds)


def _budget_memory(
    factor: float, executor: Any, model: Any, shape: Sequence[int], *args: Any, **kwargs: Any
) -> Any:
    batch, channels, frames, *size = shape
    return executor(model, [batch, channels, math.ceil(factor * frames), *size], *args, **kwargs)
