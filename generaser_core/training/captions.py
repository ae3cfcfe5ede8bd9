"""Writes the Bipartite Text of a data set's triplets. A file that exists is never replaced."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..errors import GenEraserError
from ..shot.shot import Shot
from ..text.bipartite import BipartiteText
from ..text.describe import Ask, UnreadableAnswerError, describe
from .triplets import Triplet, read_text, read_triplet

OUTCOMES = "written", "kept", "broken", "unparsable"


@dataclass
class Tally:
    """A fault is told at once, because a run may take days and be stopped."""

    on_fault: Callable[[str], None]
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(OUTCOMES, 0))

    def fault(self, outcome: str, message: str) -> None:
        self.counts[outcome] += 1
        self.on_fault(f"{outcome}: {message}")

    def __str__(self) -> str:
        return ", ".join(f"{count} {outcome}" for outcome, count in self.counts.items())


def uncaptioned(triplets: Iterable[Triplet], tally: Tally) -> list[Triplet]:
    """The others count as kept, or as broken where their text cannot be read."""
    wanted = []
    for triplet in triplets:
        if not triplet.text.exists():
            wanted.append(triplet)
            continue
        try:
            read_text(triplet)
            tally.counts["kept"] += 1
        except GenEraserError as error:
            tally.fault("broken", str(error))
    return wanted


def caption(ask: Ask, triplet: Triplet, count: int, tally: Tally) -> None:
    try:
        frames = read_triplet(triplet)
        glimpses = Shot.of(frames.source, frames.masks).glimpses(count)
    except GenEraserError as error:
        name = f"{triplet.name}: "
        tally.fault("broken", name + str(error).removeprefix(name))
        return
    try:
        text = describe(ask, glimpses)
    except UnreadableAnswerError as error:
        tally.fault("unparsable", f"{triplet.name}: {error}")
        return
    tally.counts["written" if _write_new(triplet.text, text) else "kept"] += 1


def _write_new(path: Path, text: BipartiteText) -> bool:
    """Whole or not at all, and not if somebody wrote one while the model was thinking."""
    path.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".generaser-", dir=path.parent) as folder:
        partial = Path(folder, path.name)
        with partial.open("w", encoding="utf-8") as file:
            print(json.dumps(asdict(text), indent=2, ensure_ascii=False), file=file, flush=True)
            os.fsync(file.fileno())
        if is_new := not path.exists():
            partial.replace(path)
    return is_new
