"""How a long job tells its caller where it is, and gives it the chance to cancel."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
# Called with a stage's name, and the frames done and to do. It cancels the job by raising.
Progress = Callable[[str, float, int], None]


def unwatched(stage: str, done: float, total: int) -> None:
    """The Progress of a caller that does not care."""


def watched(items: Iterable[T], progress: Progress, stage: str, total: int) -> Iterator[T]:
    for done, item in enumerate(items, start=1):
        progress(stage, min(done, total), total)
        yield item
