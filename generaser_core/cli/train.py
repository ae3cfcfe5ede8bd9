"""`generaser train`."""

import argparse
import logging
from importlib.util import find_spec
from pathlib import Path

from ..errors import GenEraserError
from .arguments import Commands

STAGES = ("cache", "base", "locator", "preserver", "fusion")


def add_to(commands: Commands) -> None:
    parser = commands.add_parser("train", help="train both experts, or resume their training")
    parser.set_defaults(run=_run)
    parser.add_argument("config", type=Path, help="a TOML file such as configs/nano.toml")
    parser.add_argument("--stage", choices=STAGES, help="run this one only, not all that are left")


def _run(args: argparse.Namespace) -> None:
    from ..host import start_host
    from ..training.config import read_config

    config = read_config(args.config)
    for package in ("accelerate", "peft", "tensorboard"):
        if not find_spec(package):
            raise GenEraserError(f"Training needs {package}. Install the pack's train extra.")
    from ..training.processes import join_processes

    accelerator = join_processes(config)
    start_host()
    logging.basicConfig(format="%(message)s")
    from .. import training
    from ..training.trainer import train

    level = logging.INFO if accelerator.is_main_process else logging.ERROR
    logging.getLogger(training.__name__).setLevel(level)
    train(config, args.stage)
    accelerator.end_training()
