"""Where results go. They appear only once all of them are whole, and never replace a file."""

import errno
import os
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from ..errors import GenEraserError
from .formats import CODECS, Format


class Output(NamedTuple):
    """A video file, or a folder of PNG frames. It holds the result, or else its `matte`."""

    path: Path
    format: Format
    matte: bool = False

    @classmethod
    def named(cls, path: Path, format: Format | None = None, matte: bool = False) -> "Output":
        """Where no format is chosen, a name with an extension gets H.264 and any other PNG."""
        is_folder = not path.suffix or path.is_dir()
        output = cls(path, format or ("png" if is_folder else "h264"), matte)
        codec = CODECS[output.format]
        if ("" if is_folder else path.suffix.lower()) not in codec.suffixes:
            names = " or ".join(codec.suffixes)
            advice = f"End the name in {names}, or give it" if names else "Give the name"
            raise GenEraserError(
                f"Cannot write {path} as {codec.title}. {advice} no extension for a folder of "
                "PNG frames."
            )
        return output


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Finds what would stop the writing, or lose data, before the long work."""
    for first, second in permutations((path.resolve() for path in outputs), 2):
        if first.is_relative_to(second):
            raise GenEraserError(f"Two outputs share {second}. Give each its own name.")
    for path in outputs:
        if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
            raise GenEraserError(
                f"{path} is one of the inputs. Choose another name for the output."
            )
        if _is_taken(path):
            raise GenEraserError(f"{path} already exists. Remove it, or choose another name.")
        folder = _nearest_folder(path.resolve())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise GenEraserError(f"Cannot write in {folder}. Choose another place for {path.name}.")


@contextmanager
def staged(outputs: Sequence[Output]) -> Iterator[list[Output]]:
    """The outputs under temporary names, on the same disks. A failure leaves nothing behind."""
    paths = [output.path.resolve() for output in outputs]
    try:
        with ExitStack() as stack:
            folders = [Path(stack.enter_context(_workshop(path))) for path in paths]
            partials = [f / f"partial{path.suffix}" for f, path in zip(folders, paths, strict=True)]
            yield [o._replace(path=path) for o, path in zip(outputs, partials, strict=True)]
            moved = [_publish(*pair) for pair in zip(partials, paths, strict=True)]
            if moved != paths:
                raise GenEraserError(
                    "Something else took an output's name during the job. The results are in "
                    f"{' and '.join(map(str, moved))}."
                )
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise GenEraserError(
            f"There is no room to write {' and '.join(map(str, paths))} ({error.strerror}). "
            "Free some space, or choose another disk or a smaller format."
        ) from error


def _workshop(path: Path) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=".generaser-", dir=_nearest_folder(path))


def _publish(partial: Path, path: Path) -> Path:
    """Where it ends up: beside `path`, if that is no longer free."""
    if _is_taken(path, own=partial.parent):
        path = path.with_stem(f"{path.stem}-{uuid.uuid4().hex[:6]}")
    path.parent.mkdir(parents=True, exist_ok=True)
    for written in list(partial.iterdir()) if path.is_dir() else [partial]:
        written.replace(path / written.relative_to(partial))
    return path


def _nearest_folder(path: Path) -> Path:
    """An existing folder may be a disk of its own."""
    return path if path.is_dir() else next(parent for parent in path.parents if parent.exists())


def _is_taken(path: Path, own: Path | None = None) -> bool:
    return path.is_file() or (path.is_dir() and any(entry != own for entry in path.iterdir()))
