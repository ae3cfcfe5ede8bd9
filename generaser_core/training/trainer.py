"""The two stages: each expert under conditional dropout, then its fusion maps."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import comfy.model_management
import comfy.ops
import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from comfy.ldm.wan.model import WanModel
from einops import rearrange
from numpy.random import Generator
from torch import Tensor

from ..errors import GenEraserError
from ..model.branches import draw_branch
from ..model.checkpoint import ExpertConfig, Role, Transformer, read_checkpoint, save_checkpoint
from ..model.denoiser import Denoiser
from ..model.fusion import add_fusion
from ..recipes.nano import Nano
from .config import Stage, TrainingConfig
from .data import Example, SyntheticPairs, batch_examples
from .optimiser import initialise, learning_rate_factor, make_optimisers
from .scenes.backdrop import load_photos
from .scenes.scene import VOCABULARY

STATE_FORMAT = 1
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """One expert in one stage. It starts from the job named `after`, or from nothing."""

    name: str
    role: Role
    stage: Stage
    after: str | None
    fusion: bool = False


def train(config: TrainingConfig) -> None:
    """Runs whatever is left to do; started again after a crash, it carries on."""
    jobs = [
        # The paper's experts start from a pretrained Wan. nano has to make its own.
        Job("base", "locator", config.base, None),
        Job("locator-stage1", "locator", config.locator, "base"),
        Job("preserver-stage1", "preserver", config.preserver, "locator-stage1"),
        Job("locator", "locator", config.fusion, "locator-stage1", fusion=True),
        Job("preserver", "preserver", config.fusion, "preserver-stage1", fusion=True),
    ]
    was_training = comfy.model_management.in_training
    comfy.model_management.in_training = True  # The host's inference kernels have no backward.
    try:
        for number, job in enumerate(jobs):
            Run(config, job, seed=(config.seed, number)).finish()
    finally:
        comfy.model_management.in_training = was_training


def draw_sigmas(rng: Generator, count: int, role: Role, boundary: float, shift: float) -> Tensor:
    """Noise levels within the expert's range, as dense as the sampler's shifted steps are."""
    split = boundary / (shift - (shift - 1) * boundary)
    low, high = (split, 1.0) if role == "locator" else (0.0, split)
    time = rng.uniform(low, high, count)
    return torch.from_numpy(shift * time / (1 + (shift - 1) * time)).float()


class Run:
    """A job in progress. Data, noise and dropout are seeded by step, so a resumed run matches."""

    def __init__(self, config: TrainingConfig, job: Job, seed: Sequence[int]) -> None:
        self.config, self.job, self.seed = config, job, seed
        sizes = Transformer(**dict(config.network), text_dim=2 * len(VOCABULARY), freq_dim=32)
        self.recipe = Nano(
            ExpertConfig(
                family="nano",
                role=job.role,
                transformer=sizes,
                fusion=job.fusion,
                vocabulary=VOCABULARY,
            )
        )
        photos = load_photos(config.photos)
        self.data = SyntheticPairs(self.recipe, photos, job.stage, seed)
        self.accelerator = Accelerator()
        self.dit = self._starting_model()
        optimisers = make_optimisers(self.dit, job.stage.learning_rate)
        self.model, *self.optimisers = self.accelerator.prepare(self.dit, *optimisers)
        self.step = 0
        if self._path(job.name, ".state").exists():
            self._resume()

    def finish(self) -> None:
        losses = []
        while self.step < self.job.stage.steps:
            losses.append(self._advance())
            if self.step % self.config.save_every == 0 or self.step == self.job.stage.steps:
                self._save()
                progress = self.job.name, self.step, self.job.stage.steps, np.mean(losses)
                log.info("%s: step %d of %d, loss %.4f", *progress)
                losses.clear()

    def _advance(self) -> float:
        index = self.step * self.accelerator.num_processes + self.accelerator.process_index
        loss = self._loss(self.data[index], np.random.default_rng([*self.seed, index, 1]))
        self.accelerator.backward(loss)
        self.accelerator.clip_grad_norm_(self.model.parameters(), 1.0)
        factor = learning_rate_factor(self.step, self.job.stage.steps)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = factor * optimiser.defaults["lr"]
            optimiser.step()
            optimiser.zero_grad()
        self.step += 1
        return loss.item()

    def _loss(self, examples: list[Example], rng: Generator) -> Tensor:
        if not self.job.fusion:
            examples = [self._drop_conditions(example, rng) for example in examples]
        batch = batch_examples(examples)
        sigma = draw_sigmas(
            rng, len(examples), self.job.role, self.config.boundary, self.recipe.shift
        )
        noise = torch.from_numpy(rng.standard_normal(batch.clean.shape, dtype=np.float32))
        x = torch.lerp(batch.clean, noise, rearrange(sigma, "b -> b 1 1 1 1"))
        x, sigma, (seen, clean, affected) = send_to_device(
            (x, sigma, batch), self.accelerator.device
        )
        denoiser = Denoiser(self.model, getattr(self.dit, "fusion", None), self.recipe, {})
        output = (denoiser.fused_output if self.job.fusion else denoiser.output)(x, sigma, seen)
        return self.recipe.loss(output, clean, affected, seen)

    def _drop_conditions(self, example: Example, rng: Generator) -> Example:
        branch = draw_branch(rng.random(), self.config.mask_dropout, self.config.text_dropout)
        return example._replace(conditions=example.conditions.seen_by(branch))

    def _starting_model(self) -> Any:
        torch.manual_seed(self.config.seed)
        dit = WanModel(
            **self.recipe.wan_arguments,
            dtype=torch.float32,
            operations=comfy.ops.disable_weight_init,
        )
        if self.job.after:
            dit.load_state_dict(read_checkpoint(self._path(self.job.after, ".safetensors"))[1])
        else:
            initialise(dit)
        if self.job.fusion:
            dit.requires_grad_(False)
            add_fusion(dit)
        return dit

    def _path(self, name: str, suffix: str) -> Path:
        return self.config.output / (name + suffix)

    def _save(self) -> None:
        if not self.accelerator.is_main_process:
            return
        self.config.output.mkdir(parents=True, exist_ok=True)
        weights = self.dit.state_dict()
        save_checkpoint(self._path(self.job.name, ".safetensors"), self.recipe.config, weights)
        state = {
            "format": STATE_FORMAT,
            "step": self.step,
            "config": self.recipe.config.model_dump_json(),
            "weights": weights,
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
        }
        partial = self._path(self.job.name, ".state.partial")
        torch.save(state, partial)
        partial.replace(self._path(self.job.name, ".state"))

    def _resume(self) -> None:
        path = self._path(self.job.name, ".state")
        state = torch.load(path, map_location="cpu", weights_only=True)
        known = state["format"] == STATE_FORMAT
        if not known or ExpertConfig.model_validate_json(state["config"]) != self.recipe.config:
            raise GenEraserError(
                f"{path} belongs to another network or a newer GenEraser. Choose another output "
                "folder, or put [network] back as it was."
            )
        self.step = state["step"]
        self.dit.load_state_dict(state["weights"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
