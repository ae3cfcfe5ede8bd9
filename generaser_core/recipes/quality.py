"""The three qualities, and the shortcuts that a recipe may take at each. See docs/speed.md."""

from dataclasses import dataclass
from typing import Literal

Quality = Literal["draft", "standard", "reference"]


@dataclass(frozen=True)
class Shortcuts:
    """The defaults take none. What is exact is not listed, because every quality does it."""

    # Crop to the scouted region at the authors' pixel scale, and so below the native size.
    tight_crop: bool = False
    # In the place of the recipe's own.
    steps: int | None = None
    sampler: str | None = None
