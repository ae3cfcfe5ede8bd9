"""What differs between training nano and training a Wan layout."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

from torch import Tensor, nn
from torch.optim import Optimizer

from ..recipes.expert import ExpertRecipe
from ..recipes.weights import Weights
from .data import Example
from .jobs import Job


class Examples(Protocol):
    def __getitem__(self, index: int) -> Example:
        """Depends on the index alone. The examples of one step have one shape."""


class Task(ABC):
    # How many of a step's examples make a sample clip.
    shown: ClassVar[int]

    @abstractmethod
    def recipe(self, job: Job) -> ExpertRecipe: ...

    @abstractmethod
    def base_weights(self, recipe: ExpertRecipe) -> Weights | None:
        """A pretrained DiT in the recipe's layout, or None to start from nothing."""

    @abstractmethod
    def examples(self, job: Job) -> Examples: ...

    @abstractmethod
    def data_digest(self, job: Job) -> str:
        """Changes when the job's data does."""

    @abstractmethod
    def loss(self, recipe: Any, output: Tensor, batch: Example, noise: Tensor) -> Tensor:
        """A mean over the batch's samples, so that a batch can be split in any way."""

    @abstractmethod
    def optimisers(self, dit: nn.Module, learning_rate: float) -> list[Optimizer]: ...

    @abstractmethod
    def vae(self) -> Any: ...
