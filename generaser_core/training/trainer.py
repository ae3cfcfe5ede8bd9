"""The two stages: each expert under conditional dropout, then its fusion maps."""

import logging
import math
from collections.abc import Sequence
from contextlib import closing, nullcontext
from itertools import pairwise
from typing import Any

import comfy.model_management
import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from numpy.random import Generator
from torch import Tensor

from ..errors import GenEraserError
from ..model.branches import Conditions, draw_branch
from ..model.checkpoint import save_checkpoint
from ..model.denoiser import Denoiser
from .config import NanoConfig, TrainingConfig
from .data import Example
from .jobs import Job, all_jobs, jobs_of_stage
from .monitor import Monitor
from .nano_task import NanoTask
from .noise import Noised, NoiseRange, add_noise
from .optimiser import learning_rate_factor
from .processes import join_processes
from .state import State, gather, read_state
from .task import Task
from .trainable import checkpoint_weights, trainable_dit
from .wan_task import WanTask

SAMPLE_STEPS = 8
log = logging.getLogger(__name__)


def train(config: TrainingConfig, stage: str | None = None) -> None:
    """Runs what is left of one stage or of all; started again after a crash, it carries on."""
    accelerator, jobs = join_processes(config), jobs_of_stage(config, stage)
    for job in jobs:
        if job.schedule.batch % accelerator.num_processes:
            raise GenEraserError(
                f"[{job.stage}] has a batch of {job.schedule.batch}, which "
                f"{accelerator.num_processes} processes cannot share. Make it a multiple of that."
            )
    task = NanoTask(config) if isinstance(config, NanoConfig) else WanTask(config, accelerator)
    for job in all_jobs(config):
        job.check_files(task.recipe(job).config)
    was_training = comfy.model_management.in_training
    comfy.model_management.in_training = True  # The host's inference kernels have no backward.
    try:
        for job in jobs:
            if job.is_finished():
                log.info("%s: finished", job.name)
                continue
            Run(config, task, job, accelerator).finish()
            accelerator.free_memory()
    finally:
        comfy.model_management.in_training = was_training


class Run:
    """A job in progress.

    Data, noise and dropout are seeded by each sample's index. So neither a resume, nor the number
    of processes, nor the size of a pass changes the result.
    """

    def __init__(
        self, config: TrainingConfig, task: Task, job: Job, accelerator: Accelerator
    ) -> None:
        self.config, self.task, self.job = config, task, job
        self.accelerator = accelerator
        self.recipe, self.examples = task.recipe(job), task.examples(job)
        self.levels = NoiseRange(job.role, config.boundary, self.recipe.shift)
        self.settings = self._settings()
        self.dit = trainable_dit(config, task, job)
        self.learning = [key for key, w in self.dit.named_parameters() if w.requires_grad]
        state = self._saved_state()
        if state:
            weights = {key: self.recipe.upgraded(key, w) for key, w in state.weights.items()}
            self.dit.load_state_dict(weights, strict=False)
        optimisers = task.optimisers(self.dit, job.schedule.learning_rate)
        self.model, *prepared = accelerator.prepare(self.dit, *optimisers)
        self.optimisers = [wrapper.optimizer for wrapper in prepared]
        self.rates = [optimiser.defaults["lr"] for optimiser in self.optimisers]
        self.step = state.step if state else 0
        if state:
            state.restore(self.model, self.optimisers, self.recipe.upgraded)

    def finish(self) -> None:
        if self.step >= self.job.schedule.steps:
            self._save()  # Only the checkpoint was missing.
        main, losses = self.accelerator.is_main_process, []
        with closing(Monitor(self.job, self.step)) if main else nullcontext() as monitor:
            while self.step < self.job.schedule.steps:
                figures = self._advance()
                losses.append(figures["loss"])
                if monitor:
                    monitor.plot(self.step, **figures)
                if self._is_due(self.config.save_every):
                    self._save()
                    progress = self.job.name, self.step, self.job.schedule.steps, np.mean(losses)
                    log.info("%s: step %d of %d, loss %.4f", *progress)
                    losses.clear()
                if self._is_due(self.config.sample_every):
                    latents = self._sample()
                    if monitor:
                        monitor.show(self.step, latents, self.recipe, self.task.vae())

    def output(self, x: Tensor, sigma: Tensor, seen: Conditions) -> Tensor:
        denoiser = Denoiser(self.model, getattr(self.dit, "fusion", None), self.recipe, {})
        with self.accelerator.autocast():
            run = denoiser.fused_output if self.job.fusion else denoiser.output
            return run(x, sigma, seen).float()

    def _is_due(self, every: int) -> bool:
        return every > 0 and (self.step % every == 0 or self.step == self.job.schedule.steps)

    def _advance(self) -> dict[str, float]:
        loss = self.accelerator.reduce(self._accumulate(), "mean").item()
        norm = self.accelerator.clip_grad_norm_(self.model.parameters(), 1.0).item()
        if not math.isfinite(loss + norm):
            raise GenEraserError(
                f"{self.job.name} diverged at step {self.step + 1}, and its last save is "
                f"untouched. Lower the learning_rate of [{self.job.stage}] and train again."
            )
        factor = learning_rate_factor(self.step, self.job.schedule.steps)
        for optimiser, rate in zip(self.optimisers, self.rates, strict=True):
            optimiser.param_groups[0]["lr"] = factor * rate
            optimiser.step()
            optimiser.zero_grad()
        self.step += 1
        rate = factor * self.job.schedule.learning_rate
        return {"loss": loss, "gradient_norm": norm, "learning_rate": rate}

    def _accumulate(self) -> Tensor:
        """The gradients and the loss of this process's share of the step, a pass at a time."""
        accelerator, batch = self.accelerator, self.job.schedule.batch
        everyone = range(self.step * batch, (self.step + 1) * batch)
        own = everyone[accelerator.process_index :: accelerator.num_processes]
        size = self.job.schedule.micro_batch or len(own)
        total = torch.zeros((), device=accelerator.device)
        for first in range(0, len(own), size):
            indices = own[first : first + size]
            # Between passes FSDP would have to hold the gradients whole, so it exchanges each time.
            exchange = indices[-1] == own[-1] or accelerator.is_fsdp2
            with nullcontext() if exchange else accelerator.no_sync(self.model):
                drawn = self._draw(indices, dropout=not self.job.fusion)
                output = self.output(drawn.x, drawn.sigma, drawn.batch.conditions)
                loss = self.task.loss(self.recipe, output, drawn.batch, drawn.noise)
                share = loss * len(indices) / len(own)
                accelerator.backward(share)
            total += share.detach()
        return total

    def _draw(self, indices: Sequence[int], dropout: bool) -> Noised:
        rngs = [np.random.default_rng([*self.job.seed, index, 1]) for index in indices]
        examples = [self.examples[index] for index in indices]
        if dropout:
            examples = list(map(self._drop_conditions, examples, rngs))
        drawn = add_noise(examples, rngs, self.levels)
        return Noised(*send_to_device(tuple(drawn), self.accelerator.device))

    def _drop_conditions(self, example: Example, rng: Generator) -> Example:
        branch = draw_branch(rng.random(), self.config.mask_dropout, self.config.text_dropout)
        return example._replace(conditions=example.conditions.seen_by(branch))

    @torch.no_grad()
    def _sample(self) -> list[Tensor]:
        """Source, result and target, with Euler steps over this expert's own noise levels."""
        drawn = self._draw(range(min(self.task.shown, self.job.schedule.batch)), dropout=False)
        seen, places = drawn.batch.conditions, torch.linspace(1, 0, SAMPLE_STEPS + 1)[:-1]
        sigmas = [*self.levels.sigmas(places).tolist(), 0.0]
        x = torch.lerp(drawn.batch.clean, drawn.noise, sigmas[0])
        for now, then in pairwise(sigmas):
            sigma = torch.full_like(drawn.sigma, now)
            x = x + (then - now) * self.recipe.velocity(self.output(x, sigma, seen), x, sigma, seen)
        return [seen.reference, x, drawn.batch.clean]

    def _settings(self) -> dict[str, Any]:
        """Beside the network, all that decides the result."""
        run = {"seed", "boundary", "mask_dropout", "text_dropout", "precision"}
        stage = self.job.schedule.model_dump(exclude={"micro_batch"})
        data = {"the data itself": self.task.data_digest(self.job)}
        return self.config.model_dump(include=run) | stage | data

    def _save(self) -> None:
        weights, moments = gather(self.model, self.optimisers)
        if self.accelerator.is_main_process:
            config = self.recipe.config
            whole = checkpoint_weights(self.config, self.recipe, weights)
            save_checkpoint(self.job.checkpoint, config, whole, self.step)
            learnt = {key: weights[key] for key in self.learning}
            state = State(self.step, config.model_dump_json(), learnt, moments, self.settings)
            state.save(self.job.state)
        self.accelerator.wait_for_everyone()

    def _saved_state(self) -> State | None:
        if not self.job.state.exists():
            return None
        state = read_state(self.job.state)
        saved = state.settings or self.settings
        if changed := [key for key, value in self.settings.items() if saved.get(key) != value]:
            log.warning("%s resumes with a change to %s.", self.job.name, ", ".join(changed))
        return state
