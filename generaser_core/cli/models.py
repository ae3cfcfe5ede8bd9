"""`generaser models`."""

import argparse

from .arguments import Commands


def add_to(commands: Commands) -> None:
    parser = commands.add_parser("models", help="list the models, their files and their licences")
    parser.set_defaults(run=_run)


def _run(_args: argparse.Namespace) -> None:
    from ..host import start_host

    start_host()
    from ..recipes.catalogue import describe_models

    print(describe_models())
