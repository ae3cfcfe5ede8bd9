"""Locator and Preserver (section 3.3) as one MODEL, so that a solver keeps its history."""

import logging
from dataclasses import dataclass
from typing import Any

import comfy.model_management
import comfy.sampler_helpers
from comfy.patcher_extension import WrappersMP, merge_nested_dicts
from torch import Tensor

from ..errors import GenEraserError
from .denoiser import Options

KEY = "generaser_experts"
BOUNDARY = 0.875
log = logging.getLogger(__name__)


def switch_experts(locator: Any, preserver: Any, boundary: float = BOUNDARY) -> Any:
    """The Locator at sigma >= boundary and the Preserver below it."""
    if locator.get_attachment(KEY) or preserver.get_attachment(KEY):
        raise GenEraserError("This model already holds two experts. Connect each expert's loader.")
    experts = Experts(locator, preserver, boundary)
    model = locator.clone()
    model.set_attachments(KEY, experts)
    model.add_wrapper_with_key(WrappersMP.OUTER_SAMPLE, KEY, experts.run)
    model.add_wrapper_with_key(WrappersMP.CALC_COND_BATCH, KEY, _route)
    return model


def experts_of(model: Any) -> list[Any]:
    experts = model.get_attachment(KEY)
    return [experts.locator, experts.preserver] if experts else [model]


@dataclass(frozen=True)
class Experts:
    locator: Any
    preserver: Any
    boundary: float

    def run(
        self,
        executor: Any,
        noise: Tensor,
        latent: Tensor,
        sampler: Any,
        sigmas: Tensor,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """Round one sampling run. The host loads the Locator, whose clone it was given."""
        guider = executor.class_obj
        if _weight_patches(guider.model_patcher) != _weight_patches(self.locator):
            raise GenEraserError(
                "A LoRA, another weight patch or torch.compile was added after the Expert Switch, "
                "where it reaches one expert only. Add it to each expert before the switch."
            )
        self._report_idle_expert(sigmas)
        turns = Turns(self, guider, active=guider.model_patcher)
        guider.model_options["transformer_options"][KEY] = turns
        try:
            return executor(noise, latent, sampler, sigmas, *args, **kwargs)
        finally:
            if turns.active is self.preserver:
                _put_away(self.preserver)

    def _report_idle_expert(self, sigmas: Tensor) -> None:
        locating = sigmas[:-1] >= self.boundary
        # One step is one expert's, whatever the boundary.
        if len(locating) > 1 and (locating.all() or not locating.any()):
            log.warning(
                "The sigmas never cross the boundary %g, so the %s does not run. "
                "Change the steps, the scheduler or the boundary.",
                self.boundary,
                "Preserver" if locating.all() else "Locator",
            )


@dataclass
class Turns:
    """Which expert is on the device during one run."""

    experts: Experts
    guider: Any
    active: Any

    def hand_to(self, expert: Any, shape: Any, options: Options) -> None:
        if expert is not self.active:
            _put_away(self.active)
            self.active = expert
            comfy.sampler_helpers.prepare_sampling(expert, shape, self.guider.conds, options)
            expert.pre_run()


def _route(
    executor: Any, _model: Any, conds: Any, x: Tensor, sigma: Tensor, options: Options
) -> Any:
    turns: Turns = options["transformer_options"][KEY]
    experts = turns.experts
    expert = turns.guider.model_patcher
    if sigma.max() < experts.boundary:
        expert = experts.preserver
        # The Preserver runs with its own patches, and with those added after the switch.
        later = _added(options["transformer_options"], _patches(experts.locator))
        options = options | {"transformer_options": merge_nested_dicts(_patches(expert), later)}
    turns.hand_to(expert, x.shape, options)
    return executor(expert.model, conds, x, sigma, options)


def _put_away(expert: Any) -> None:
    expert.cleanup()
    comfy.model_management.unload_model_and_clones(expert)


def _patches(model: Any) -> Options:
    patches: Options = model.model_options["transformer_options"]
    return patches | {"wrappers": model.wrappers}


def _added(options: Options, original: Options) -> Options:
    """What the nested `options` hold beyond `original`."""
    added: Options = {}
    for key, value in options.items():
        before = original.get(key)
        if isinstance(value, dict):
            added[key] = _added(value, before or {})
        elif isinstance(value, list) and before:
            added[key] = [item for item in value if all(item is not old for old in before)]
        elif value is not before:
            added[key] = value
    return added


def _weight_patches(model: Any) -> tuple[Any, ...]:
    """Everything that is bound to one expert's weights."""
    objects = {k: v for k, v in model.object_patches.items() if k.startswith("diffusion_model")}
    compiled = model.get_wrappers(WrappersMP.APPLY_MODEL, "torch.compile")
    return model.patches_uuid, model.weight_wrapper_patches, model.injections, objects, compiled
