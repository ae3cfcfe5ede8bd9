"""What a job needs to resume. It is whole, not sharded, so any number of processes can read it."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_model_state_dict,
    get_optimizer_state_dict,
    set_optimizer_state_dict,
)
from torch.optim import Optimizer

from ..errors import GenEraserError
from ..model.checkpoint import replacing

FORMAT = 2
# Every process takes part, and the first one gets the result.
GATHERED = StateDictOptions(full_state_dict=True, cpu_offload=True)


@dataclass(frozen=True)
class State:
    """`config` is an ExpertConfig as JSON, and `settings` are what else shapes the run."""

    step: int
    config: str
    weights: dict[str, Tensor]
    optimisers: list[Any]
    settings: dict[str, Any] | None = None
    format: int = FORMAT

    def save(self, path: Path) -> None:
        with replacing(path) as partial:
            torch.save(vars(self), partial)

    def restore(
        self,
        model: nn.Module,
        optimisers: list[Optimizer],
        upgraded: Callable[[str, Tensor], Tensor],
    ) -> None:
        """The optimisers' part, once the model has been spread over its devices."""
        names: dict[Tensor, str] = {weight: name for name, weight in model.named_parameters()}
        for optimiser, saved in zip(optimisers, self.optimisers, strict=True):
            if self.format == 1:
                # It numbers the weights in the optimiser's order, where format 2 names them.
                optimiser.load_state_dict(saved)
            else:
                whole = StateDictOptions(full_state_dict=True)
                set_optimizer_state_dict(model, optimiser, saved, options=whole)
            # Lets go of the mapped file, which Windows would not let the next save replace.
            for weight, moments in optimiser.state.items():
                moments.update({k: upgraded(names[weight], v.clone()) for k, v in moments.items()})


def gather(model: nn.Module, optimisers: list[Optimizer]) -> tuple[dict[str, Any], list[Any]]:
    """All weights and each optimiser's state, by the names that the unwrapped model has."""
    moments = [get_optimizer_state_dict(model, one, options=GATHERED) for one in optimisers]
    return get_model_state_dict(model, options=GATHERED), moments


def read_state(path: Path) -> State:
    try:
        # Mapped, so that the processes of a machine share one copy.
        saved = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        if saved["format"] > FORMAT:
            raise GenEraserError(f"{path} was written by a newer GenEraser. Update the pack.")
        return State(**saved)
    except (RuntimeError, OSError, pickle.UnpicklingError, KeyError, TypeError) as error:
        raise GenEraserError(
            f"{path} cannot be read as a training state. Copy it again, or delete it to start "
            "that job afresh."
        ) from error
