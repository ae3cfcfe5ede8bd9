"""Counts what the large models cost at each quality, against their authors' settings.

    python benchmarks/flops.py FOOTAGE [--mattes FOLDER]

FOOTAGE holds a folder for each clip, with video.mp4 and mask.mp4. docs/speed.md gives the method
and the current figures.
"""

import argparse
from pathlib import Path
from statistics import geometric_mean
from unittest.mock import patch

from generaser_core.host import start_host

COLUMNS = "authors, PFLOPs", "standard", "region", "draft", "region against uncropped"
# MiniMax-Remover leaves effects alone, so nano's mattes overstate what it changes.
MASK_ONLY = "minimax, on the masks"
# 81 frames of 832x480, and what a CPU can bear: 9 frames of 320x256 through two blocks.
FULL_GRIDS = {"wan2.1": (21, 60, 104), "wan2.2": (21, 30, 52)}
TIMED_GRID, TIMED_BLOCKS = (3, 32, 40), 2


def report_removers(footage: Path, cache: Path) -> None:
    from counting import Prices
    from jobs import DryRun, authors_flops, uncropped_flops
    from mattes import masks_like, shot_and_mattes

    from generaser_core.recipes.catalogue import BY_NAME
    from generaser_core.recipes.quality import DRAFT, Shortcuts
    from generaser_core.sampling import Sampling

    region = Shortcuts(tight_crop=True, focus_below=DRAFT.focus_below)
    removers = {name: Prices(name) for name in BY_NAME}
    removers[MASK_ONLY] = removers["minimax"]
    rows: dict[str, list[list[float]]] = {name: [] for name in removers}
    print("", *COLUMNS, sep=" | ")
    for video in sorted(footage.glob("*/video.mp4")):
        shot, with_effects = shot_and_mattes(video.parent, cache)
        for name, prices in removers.items():
            mattes = masks_like(shot, with_effects) if name == MASK_ONLY else with_effects
            standard, draft = (
                DryRun(prices, shot, mattes, sampling).flops
                for sampling in (Sampling(), Sampling(quality="draft"))
            )
            with patch.object(prices.recipe, "draft", region):
                cropped = DryRun(prices, shot, mattes, Sampling(quality="draft")).flops
            authors = authors_flops(prices, shot)
            ratios = [authors / ours for ours in (standard, cropped, draft)]
            rows[name].append([authors / 1e15, *ratios, uncropped_flops(prices, shot) / cropped])
            _print_row(f"{video.parent.name}, {name}", rows[name][-1])
    for name, values in rows.items():
        _print_row(f"geometric mean, {name}", list(map(geometric_mean, zip(*values, strict=True))))


def report_fusion(rounds: int) -> None:
    from fusion_cost import counted_ratio, timed_ratio
    from true_size import true_sizes

    print("LD-CFG step, in stock passes", "counted", "timed", sep=" | ")
    for name, grid in FULL_GRIDS.items():
        _print_row(f"{name}, full size", [counted_ratio(name, true_sizes(name), grid)])
    small = "wan2.1", true_sizes("wan2.1") | {"num_layers": TIMED_BLOCKS}, TIMED_GRID
    _print_row("wan2.1, small", [counted_ratio(*small), timed_ratio(*small, rounds)])


def _print_row(name: str, values: list[float]) -> None:
    print(name, *(f"{value:.2f}" for value in values), sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--mattes", type=Path, default=Path("runs/mattes"), help="kept for reuse")
    parser.add_argument("--rounds", type=int, default=3, help="of the timing; 0 leaves out LD-CFG")
    args = parser.parse_args()
    start_host()
    report_removers(args.footage, args.mattes)
    if args.rounds:
        report_fusion(args.rounds)


if __name__ == "__main__":
    main()
