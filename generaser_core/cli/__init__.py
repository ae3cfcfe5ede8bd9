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
    # Being told to stop, or a closed terminal, cleans up as Ctrl+C does, unless under nohup.
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    try:
        args.run(args)
    except (GenEraserError, OSError) as error:
        print(f"generaser: {error}", file=sys.stderr)
        return 1
    except (MemoryError, RuntimeError) as error:
        # By name, so that torch need not be imported for its OutOfMemoryError.
        if not type(error).__name__.endswith("MemoryError"):
            raise
        print(
            "generaser: out of memory. Close other programs, or use a smaller model.",
            file=sys.stderr,
        )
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
