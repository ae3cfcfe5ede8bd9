"""Arguments of the subcommands that read a data set."""

import argparse
from pathlib import Path


def add_data_set(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, help="a folder in the ROSE, VOR or synth layout")
    parser.add_argument("--masks", type=Path, help="the masks' folder, if they lie elsewhere")
