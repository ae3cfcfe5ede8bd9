"""The three qualities, and the shortcuts that a recipe may take at each. See docs/speed.md."""

from dataclasses import dataclass
from typing import Literal

Quality = Literal["draft", "standard", "reference"]
# The sigma by which a draft takes the change to be found: after two of its ten steps.
LOCATED = 0.96


@dataclass(frozen=True)
class Shortcuts:
    """The defaults take none. What is exact is not listed, because every quality does it."""

    # Crop to the scouted region at the authors' pixel scale, and so below the native size.
    tight_crop: bool = False
    # The share of its pixels that a crop keeps. Finishing brings back what other frames saw.
    pixels: float = 1.0
    # In the place of the recipe's own.
    steps: int | None = None
    sampler: str | None = None
    scheduler: str | None = None
    # Off, `auto` guidance is one unguided pass a step.
    guided: bool = True
    # Guidance runs every so many steps, and what it added to the velocity is reused between.
    refresh: int = 1
    # Below this sigma, only the tokens that have changed and their surroundings run.
    focus_below: float = 0.0


# `normal` ends in a leap to almost no noise, over which a multistep solver would overshoot.
DRAFT = Shortcuts(
    tight_crop=True,
    steps=10,
    sampler="dpmpp_2m",
    scheduler="simple",
    refresh=3,
    focus_below=LOCATED,
)
