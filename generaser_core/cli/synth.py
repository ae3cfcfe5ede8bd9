"""`generaser synth`."""

import argparse
from pathlib import Path

from .arguments import Commands, whole


def add_to(commands: Commands) -> None:
    parser = commands.add_parser("synth", help="write synthetic pairs of clips")
    parser.set_defaults(run=_run)
    parser.add_argument("folder", type=Path, help="where to write them")
    parser.add_argument(
        "--photos", type=Path, default=Path("photos"), help="a folder of backgrounds"
    )
    parser.add_argument("--count", type=whole, default=8, help="how many pairs")
    parser.add_argument("--seed", type=whole, default=0, help="of the scenes")


def _run(args: argparse.Namespace) -> None:
    from ..training.synth import write_pairs

    write_pairs(args.folder, args.photos, args.count, args.seed)
