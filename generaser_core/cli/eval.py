"""`generaser eval`."""

import argparse
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from ..errors import GenEraserError
from ..evaluation.report import Report
from ..recipes.quality import Quality
from .arguments import Commands, whole, within
from .data_set import add_data_set

if TYPE_CHECKING:
    from ..evaluation.evaluate import Evaluation


def add_to(commands: Commands) -> None:
    parser = commands.add_parser("eval", help="score a model, or another tool's results")
    parser.set_defaults(run=_run)
    add_data_set(parser)
    scored = parser.add_mutually_exclusive_group()
    scored.add_argument("--model", help="as for erase; nano by default")
    scored.add_argument("--results", type=Path, help="a folder of clips named as the triplets are")
    parser.add_argument(
        "--quality", choices=get_args(Quality), default="standard", help="as for erase"
    )
    parser.add_argument("--seed", type=whole, default=0, help="of the noise")
    parser.add_argument(
        "--frames", type=within(int, 1, 100_000), help="take only so many of each clip"
    )
    parser.add_argument("--size", type=_size, help="scale every clip to this, such as 720x480")
    parser.add_argument("--sheet", type=Path, help="also write a contact sheet, as .png")
    parser.add_argument("--json", action="store_true", help="print one JSON object, not a table")
    parser.add_argument(
        "--download-lpips", action="store_true", help="fetch AlexNet's weights if they are missing"
    )


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d{0,3})[xX]([1-9]\d{0,3})", text)):
        raise argparse.ArgumentTypeError(f"{text} is not a width and height such as 720x480")
    return int(match[1]), int(match[2])


def _run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from ..evaluation.sheet import check_sheet, write_sheet
    from ..training.triplets import find_triplets

    if args.sheet:
        check_sheet(args.sheet)
    triplets, broken = find_triplets(args.dataset, args.masks)
    report = Report(skipped=broken)
    # Whatever a library prints must stay out of the JSON.
    with redirect_stdout(sys.stderr):
        evaluation = _set_up(args, report)
        evaluation.run(tqdm(triplets, "scoring", unit="clip", disable=None))
    for line in (*report.notes, *(f"skipped {message}" for message in report.skipped)):
        print(line, file=sys.stderr)
    if not report.clips:
        raise GenEraserError(f"No clip could be scored. Mend the {len(report.skipped)} above.")
    print(f"{len(report.clips)} scored, {len(report.skipped)} skipped", file=sys.stderr)
    print(report.as_json() if args.json else report.as_table())
    if evaluation.rows:
        write_sheet(args.sheet, evaluation.rows)


def _set_up(args: argparse.Namespace, report: Report) -> "Evaluation":
    from ..evaluation.results import Extent, from_folder, from_model
    from ..host import start_host

    try:
        from ..evaluation.evaluate import Evaluation
        from ..evaluation.metrics import load_lpips
    except ModuleNotFoundError as error:
        raise GenEraserError(
            f"Scoring needs {error.name}. Install the pack's train extra."
        ) from error
    extent = Extent(args.frames, args.size)
    if args.results:
        results = from_folder(args.results, extent)
    else:
        start_host()
        results = from_model(args.model or "nano", args.seed, args.quality)
    try:
        lpips = load_lpips(args.download_lpips)
    except GenEraserError as error:
        lpips = None
        report.notes.append(str(error))
    return Evaluation(results, extent, lpips, report, [] if args.sheet else None)
