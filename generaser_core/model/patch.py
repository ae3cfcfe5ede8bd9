"""The hooks that make a host MODEL run its own guidance under any sampler, at cfg 1."""

import logging
import math
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

from comfy.conds import CONDRegular
from comfy.patcher_extension import WrappersMP
from torch import Tensor

from ..errors import GenEraserError
from .denoiser import Options
from .experts import experts_of
from .focus import TOKENS, run_focused
from .run import Call, Run
from .step import Inputs as Inputs
from .step import Predictor, Request, Step

KEY = "generaser"
REQUEST = "generaser_request"
RUN = "generaser_run"

Conditioning = list[list[Any]]
log = logging.getLogger(__name__)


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


def part_of(conditioning: Conditioning, items: slice) -> Conditioning:
    """Of what `to_conditioning` made. A tensor with a batch of one is shared by all items."""
    ((_, options),) = conditioning
    carried = {
        key: CONDRegular(cond.cond[items]) if len(cond.cond) > 1 else cond
        for key, cond in options["model_conds"].items()
    }
    return [[None, {"model_conds": carried}]]


def add_hooks(model: Any, predictor: Predictor) -> None:
    model.set_attachments(KEY, predictor)
    budget = partial(_budget_memory, predictor.memory_factor)
    model.add_wrapper_with_key(WrappersMP.OUTER_SAMPLE, KEY, _check_inputs)
    model.add_wrapper_with_key(WrappersMP.OUTER_SAMPLE, KEY, _start_run)
    model.add_wrapper_with_key(WrappersMP.PREPARE_SAMPLING, KEY, budget)
    model.add_wrapper_with_key(WrappersMP.CALC_COND_BATCH, KEY, _positive_only)
    model.add_wrapper_with_key(WrappersMP.APPLY_MODEL, KEY, partial(_continue_run, predictor))
    model.add_wrapper_with_key(WrappersMP.DIFFUSION_MODEL, KEY, partial(_guide, predictor))


def predictor_of(model: Any) -> Any:
    """None for a MODEL from elsewhere."""
    return model.get_attachment(KEY)


def for_run(model: Any, run: Run) -> Any:
    """A clone to sample with once."""
    clone = model.clone()
    clone.model_options["transformer_options"][RUN] = run
    clone.add_wrapper_with_key(WrappersMP.DIFFUSION_MODEL, RUN, run_focused)
    return clone


def _prefix(family: str) -> str:
    """Of the keywords under which the host hands a family's inputs to `_guide`."""
    return f"{KEY}/{family}/"


def _continue_run(
    predictor: Predictor,
    executor: Any,
    x: Tensor,
    sigma: Tensor,
    concat: Tensor | None,
    text: None,
    control: Any,
    options: Options,
    **kwargs: Any,
) -> Tensor:
    """Round the host's apply_model, and so outside whatever torch.compile was given."""
    run: Run = options[RUN]
    history, network = run.history(options), executor.class_obj.diffusion_model
    inputs = _take_inputs(predictor, dict(kwargs))
    if (family := predictor.family) not in history.derived:
        history.derived[family] = predictor.derive(inputs)
    kwargs |= {_prefix(family) + name: tensor for name, tensor in history.derived[family].items()}
    if cache := options.get("easycache"):
        # It takes the DiT's output to be as wide as the latent, and nano's is wider.
        cache.output_channels = network.out_dim

    def denoise(request: Request) -> Any:
        # As a keyword: the host tells torch.compile to overlook changes in the options.
        return executor(x, sigma, concat, text, control, options, **kwargs, **{REQUEST: request})

    return run.denoise(Call(x, sigma.view(-1, 1, 1, 1, 1), inputs, network, denoise), history)


def _take_inputs(predictor: Predictor, kwargs: Options) -> Inputs:
    prefix = _prefix(predictor.family)
    return {k.removeprefix(prefix): kwargs.pop(k) for k in list(kwargs) if k.startswith(prefix)}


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
    inputs = _take_inputs(predictor, kwargs)
    guidance, tokens, known = kwargs.pop(REQUEST)
    if tokens is not None:
        kwargs[TOKENS] = tokens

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
    step = Step(x, timestep, inputs, guidance, dit, executor.class_obj, options)
    return predictor.guide(step, lambda: predictor.predict(step) if known is None else known)


def _start_run(executor: Any, *args: Any, **kwargs: Any) -> Any:
    """For a stock sampler, which brings no Run. The host drops these options when it is done."""
    executor.class_obj.model_options["transformer_options"].setdefault(RUN, Run())
    return executor(*args, **kwargs)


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
