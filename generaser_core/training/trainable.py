"""The host's WanModel made ready for a job, and its weights as a checkpoint holds them."""

from functools import partial
from typing import Any

import comfy.ops
import torch
from comfy.ldm.wan.model import WanModel
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ..model.checkpoint import Lora, read_checkpoint
from ..model.fusion import add_fusion
from ..recipes.expert import ExpertRecipe
from ..recipes.loading import checkpoint_shapes
from ..recipes.lora import DOWN, UP, adapted_layers
from ..recipes.weights import Weights, shapes_of
from .config import TrainingConfig
from .jobs import Job
from .optimiser import initialise
from .task import Task

DTYPES = {"float32": torch.float32, "bf16": torch.bfloat16}
PEFT_NAMES = {".lora_A.default.weight": DOWN, ".lora_B.default.weight": UP, ".base_layer.": "."}


def trainable_dit(config: TrainingConfig, task: Task, job: Job) -> Any:
    """As at the job's step 0. Weights that learn are float32 at any precision."""
    torch.manual_seed(config.seed)
    recipe, operations = task.recipe(job), comfy.ops.disable_weight_init
    dit = WanModel(
        **recipe.wan_arguments, dtype=torch.float32, operations=operations, device="meta"
    )
    earlier = read_checkpoint(job.after.checkpoint)[1] if job.after else None
    lora = recipe.config.lora
    weights = earlier if earlier and not lora else task.base_weights(recipe)
    if weights:
        dit.load_state_dict({k: recipe.upgraded(k, v) for k, v in weights.items()}, assign=True)
    else:
        initialise(dit.to_empty(device="cpu"))
    if lora:
        _add_lora(dit, lora, earlier)
    if job.fusion:
        dit.requires_grad_(False)
        add_fusion(dit)
    for weight in dit.parameters():
        weight.data = weight.data.float() if weight.requires_grad else _stored(weight.data, config)
    if config.gradient_checkpointing:
        for block in dit.blocks:
            block.forward = partial(checkpoint, block.forward, use_reentrant=False)
    return dit


def checkpoint_weights(config: TrainingConfig, recipe: ExpertRecipe, weights: Weights) -> Weights:
    """From the state dict of a `trainable_dit`."""
    renamed = {_checkpoint_name(key): weight for key, weight in weights.items()}
    return {key: _stored(renamed[key], config) for key in checkpoint_shapes(recipe)}


def _stored(weight: Tensor, config: TrainingConfig) -> Tensor:
    """Matrices are nearly all of the size, and autocast would round them anyway."""
    return weight.to(DTYPES[config.precision] if weight.ndim == 2 else torch.float32)


def _add_lora(dit: Any, lora: Lora, earlier: Weights | None) -> None:
    """Freezes the rest, but for the patch embedding, whose new channels have all to learn."""
    import peft  # It takes seconds to import, and only this needs it.

    layers = adapted_layers(shapes_of(dit.state_dict()))
    settings = peft.LoraConfig(r=lora.rank, lora_alpha=lora.alpha, target_modules=layers)
    peft.inject_adapter_in_model(settings, dit)
    dit.patch_embedding.requires_grad_(True)
    if earlier:
        names = {_checkpoint_name(key): key for key in dit.state_dict()}
        dit.load_state_dict({names[k]: v for k, v in earlier.items()}, strict=False, assign=True)


def _checkpoint_name(key: str) -> str:
    for theirs, ours in PEFT_NAMES.items():
        key = key.replace(theirs, ours)
    return key
