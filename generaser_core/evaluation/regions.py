"""Scores of the places that a remover is there for, which a whole-frame PSNR hardly sees.

A score is NaN where its region is empty.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..shot.images import LEVEL, Image, Mask, as_float, grow, mean_square

# An exact match counts as this many dB, so that means stay finite.
EXACT_DB = 100.0
EFFECT_LEVELS = 12
# In pixels: the rim that counts as the object's, and the distance from which nothing should change.
RIM, FAR = 3, 24


class RegionScores(NamedTuple):
    object_psnr: float
    effect_psnr: float
    effect_gain: float
    over_perfect_fill: float
    identical_percent: float
    flicker: float


@dataclass
class _Mean:
    """Over the pixels of all frames, holding none of them."""

    total: float = 0
    count: int = 0

    def add(self, values: Image) -> None:
        self.total += float(values.sum(dtype=np.float64))
        self.count += values.size

    @property
    def value(self) -> float:
        return self.total / self.count if self.count else math.nan


def score_regions(
    sources: Sequence[Image],
    masks: Sequence[Mask],
    cleans: Sequence[Image],
    results: Sequence[Image],
) -> RegionScores:
    means: defaultdict[str, _Mean] = defaultdict(_Mean)
    last: tuple[Image, Mask] | None = None
    for mask, *frames in zip(masks, sources, cleans, results, strict=True):
        source, clean, result = map(as_float, frames)
        grown, error = grow(mask, RIM), result - clean
        effect = _differs(source, clean, EFFECT_LEVELS) & ~grown
        touched = mask | effect
        before, after = mean_square(source - clean), mean_square(error)
        means["object"].add(after[mask])
        means["effect"].add(after[effect])
        means["effect before"].add(before[effect])
        means["frame"].add(after)
        means["perfect fill"].add(before * ~grown)
        means["identical"].add(~_differs(result, source, 0)[~grow(touched, FAR)])
        if last:
            means["flicker"].add(np.abs(error - last[0])[touched | last[1]])
        last = error, touched
    return RegionScores(
        object_psnr=_psnr(means["object"]),
        effect_psnr=_psnr(means["effect"]),
        effect_gain=_psnr(means["effect"]) - _psnr(means["effect before"]),
        over_perfect_fill=_psnr(means["frame"]) - _psnr(means["perfect fill"]),
        identical_percent=100 * means["identical"].value,
        flicker=means["flicker"].value / LEVEL,
    )


def _differs(first: Image, second: Image, levels: int) -> Mask:
    """By more than so many whole levels of 255, in any colour."""
    red, green, blue = np.moveaxis(np.abs(first - second) > (levels + 0.5) * LEVEL, -1, 0)
    differs: Mask = red | green | blue
    return differs


def _psnr(squares: _Mean) -> float:
    return float(-10 * np.log10(np.maximum(squares.value, 10 ** (-EXACT_DB / 10))))
