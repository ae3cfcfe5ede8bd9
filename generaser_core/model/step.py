"""What the sampler's hooks and a recipe say to each other."""

import uuid
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

from torch import Tensor

from .denoiser import Options, with_fast_attention
from .guidance import Guidance

NEGATIVE = uuid.uuid4()

# What one model reads for one window. Two are always there, on the latent's grid: "reference", in
# the latent's own shape, and "mask", which is above 0 on the object.
Inputs = dict[str, Tensor]


class Request(NamedTuple):
    """What a run wants of one call: on these `tokens` only, and with `unguided` known already."""

    guidance: Guidance
    tokens: Tensor | None = None
    unguided: Tensor | None = None


class Step(NamedTuple):
    """`dit` runs `network`, and is called as WanModel.forward is."""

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

    def derive(self, inputs: Inputs) -> Inputs: ...

    def predict(self, step: Step) -> Tensor: ...

    def guide(self, step: Step, unguided: Callable[[], Tensor]) -> Tensor: ...
