"""Scores the results for a data set's triplets, one clip in memory at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import GenEraserError
from ..shot.images import Image, as_float
from ..training.triplets import Frames, Triplet, read_triplet
from .metrics import Metric, corner_psnr, over_frames, psnr, ssim
from .regions import EXACT_DB, score_regions
from .report import Report, ScoredClip, Scores
from .results import Extent, Results
from .sheet import sheet_row


def score_clip(frames: Frames, results: Sequence[Image], lpips: Metric | None = None) -> Scores:
    """By the keys of `report.COLUMNS`. All but one of them need the ground truth."""
    scores = {"background_psnr_source": over_frames(corner_psnr, results, frames.source)}
    if frames.clean:
        metrics = {"psnr": psnr, "ssim": ssim, "lpips": lpips, "background_psnr_truth": corner_psnr}
        scores |= {key: over_frames(m, results, frames.clean) for key, m in metrics.items() if m}
        scores |= score_regions(frames.source, frames.masks, frames.clean, results)._asdict()
    return scores


@dataclass
class Evaluation:
    """Adds to `report`, and to `rows` of a contact sheet unless that is None."""

    results: Results
    extent: Extent
    lpips: Metric | None
    report: Report
    rows: list[Image] | None = None

    def run(self, triplets: Iterable[Triplet]) -> None:
        for triplet in triplets:
            try:
                self._score(triplet)
            except (GenEraserError, OSError) as error:
                name = f"{triplet.name}: "
                self.report.skipped.append(name + str(error).removeprefix(name))

    def _score(self, triplet: Triplet) -> None:
        frames = self.extent.fit_all(read_triplet(triplet))
        results = self.results(triplet, frames)
        scores = score_clip(frames, results, self.lpips)
        self.report.clips.append(ScoredClip(triplet.name, triplet.category, scores))
        if not frames.clean:
            self.report.notes.append(f"{triplet.name} has no ground truth, so most scores lack it.")
        elif exact := _exact_frames(results, frames.clean):
            self.report.notes.append(
                f"{triplet.name}: {exact} of {len(results)} frames equal the ground truth, and "
                f"count as {EXACT_DB:.0f} dB."
            )
        if self.rows is not None:
            self.rows.append(sheet_row(triplet.name, frames, results))


def _exact_frames(results: Sequence[Image], cleans: Sequence[Image]) -> int:
    return sum(map(np.array_equal, map(as_float, results), map(as_float, cleans)))
