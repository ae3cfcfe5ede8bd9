"""The scores of a data set, as a table or as JSON."""

import json
import math
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

Scores = dict[str, float]

# By JSON key: the table's heading and its decimals.
COLUMNS = {
    "psnr": ("PSNR", 2),
    "ssim": ("SSIM", 4),
    "lpips": ("LPIPS", 4),
    "background_psnr_source": ("bg/source", 2),
    "background_psnr_truth": ("bg/truth", 2),
    "object_psnr": ("object", 2),
    "effect_psnr": ("effect", 2),
    "effect_gain": ("gain", 2),
    "over_perfect_fill": ("over fill", 2),
    "identical_percent": ("identical %", 1),
    "flicker": ("flicker", 2),
}


class ScoredClip(NamedTuple):
    name: str
    category: str
    scores: Scores


@dataclass
class Report:
    """`skipped` has a message for each triplet that is in no mean."""

    clips: list[ScoredClip] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def as_json(self) -> str:
        report = {
            **_summary(self.clips),
            "categories": {name: _summary(clips) for name, clips in self._categories().items()},
            "clips": {clip.name: _means([clip]) for clip in self.clips},
            "skipped": self.skipped,
            "notes": self.notes,
        }
        return json.dumps(report, indent=2, allow_nan=False)

    def as_table(self) -> str:
        categories = self._categories()
        groups = [*(categories.items() if len(categories) > 1 else ()), ("all", self.clips)]
        rows = [["category", "clips", *(heading for heading, _ in COLUMNS.values())]]
        rows += [[name, str(len(clips)), *_cells(clips)] for name, clips in groups]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
        )

    def _categories(self) -> dict[str, list[ScoredClip]]:
        names = sorted({clip.category for clip in self.clips})
        return {name: [clip for clip in self.clips if clip.category == name] for name in names}


def _means(clips: list[ScoredClip]) -> dict[str, float | None]:
    """Each over the clips that have that score, and None if none has."""
    means = {}
    for key in COLUMNS:
        values = [v for clip in clips if not math.isnan(v := clip.scores.get(key, math.nan))]
        means[key] = fmean(values) if values else None
    return means


def _summary(clips: list[ScoredClip]) -> dict[str, float | None]:
    return {**_means(clips), "count": len(clips)}


def _cells(clips: list[ScoredClip]) -> list[str]:
    means = _means(clips).items()
    return ["-" if mean is None else f"{mean:.{COLUMNS[key][1]}f}" for key, mean in means]
