"""What the steps of one sampling run hand on to each other, and the shortcuts that rest on it.

All of it happens outside the DiT's module, so that torch.compile sees a function without state.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .denoiser import Options
from .focus import Focus, find_focus
from .guidance import Guidance
from .step import Inputs, Request


class Call(NamedTuple):
    """One call from the sampler. `denoise` estimates the result, and `sigma` broadcasts over x."""

    x: Tensor
    sigma: Tensor
    inputs: Inputs
    network: Any
    denoise: Callable[[Request], Tensor]


@dataclass
class Correction:
    """What guidance added to one network's velocity, `age` steps ago."""

    velocity: Tensor
    network: Any
    age: int = 0


@dataclass
class History:
    """Of one latent. `derived` is by family, and `clean` is the last estimate of every token."""

    derived: dict[str, Inputs] = field(default_factory=dict)
    clean: Tensor | None = None
    focus: Focus | None = None
    correction: Correction | None = None


@dataclass
class Run:
    """`refresh` and `focus_below` are those of Shortcuts. The defaults take no shortcut."""

    guidance: Guidance = field(default_factory=Guidance)
    refresh: int = 1
    focus_below: float = 0.0
    histories: dict[Any, History] = field(default_factory=partial(defaultdict, History))

    def history(self, options: Options) -> History:
        """The host may call the model several times a step: for each cond and context window."""
        window = options.get("context_window")
        return self.histories[(*options["uuids"], *(window.index_list if window else ()))]

    def denoise(self, call: Call, history: History) -> Tensor:
        if history.clean is None or call.sigma.max() >= self.focus_below:
            clean = self._guided(call, history, Request(self.guidance))
            history.clean = clean if self.focus_below else None
            return clean
        if history.focus is None:
            reference, mask = (call.inputs[key].to(call.x) for key in ("reference", "mask"))
            history.focus = find_focus(history.clean, reference, mask, call.network.patch_size)
        clean = self._guided(call, history, Request(self.guidance, history.focus.tokens))
        # The rest keep their last estimate, so an effect too faint to be chosen still goes.
        return torch.where(history.focus.cells, clean, history.clean)

    def _guided(self, call: Call, history: History, request: Request) -> Tensor:
        if self.refresh == 1:
            return call.denoise(request)
        unguided = call.denoise(request._replace(guidance=Guidance("single")))
        last = history.correction
        if last and last.network is call.network and last.age + 1 < self.refresh:
            last.age += 1
            return unguided - call.sigma * last.velocity
        guided = call.denoise(request._replace(unguided=(call.x - unguided) / call.sigma))
        history.correction = Correction((unguided - guided) / call.sigma, call.network)
        return guided
