"""The `generaser` command. Each subcommand's module has an `add_to`, which declares it.

Heavy imports wait until the arguments have been checked.
"""

import argparse
import signal
import sys
from collections.abc import Sequence

from ..errors import GenEraserError
from . import caption, erase, eval, models, synth, train

COMMANDS = (erase, models, train, synth, caption, eval)


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    # Being told to stop cleans up as Ctrl+C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        args.run(args)
    except (GenEraserError, OSError) as error:
        print(f"generaser: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("generaser: cancelled", file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="generaser", description="Remove an object and its effects from video."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    for command in COMMANDS:
        command.add_to(commands)
    return parser
