"""`generaser train`."""

import argparse
import logging
from pathlib import Path

from ..errors import GenEraserError
from .arguments import Commands


def add_to(commands: Commands) -> None:
    parser = commands.add_parser("train", help="train both experts, or resume their training")
    parser.set_defaults(run=_run)
    parser.add_argument("config", type=Path, help="a TOML file such as configs/nano.toml")


def _run(args: argparse.Namespace) -> None:
    from ..host import start_host
    from ..training.config import read_config

    config = read_config(args.config)
    start_host()
    try:
        from ..training.trainer import log, train
    except ModuleNotFoundError as error:
        raise GenEraserError(
            f"Training needs {error.name}. Install the pack's train extra."
        ) from error
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    train(config)
