"""A clip's pictures, wherever they are kept, and how it is to be played."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import GenEraserError
from .images import Image, Size, size_of
from .picture import Picture, Rgb

# Gives the picture at an index. It may skip ahead, but never goes back.
Cursor = Callable[[int], Picture]
Media = Path | BytesIO

SMALLEST = 16
LARGEST_SIDE, LARGEST_AREA, MOST_FRAMES = 16384, 8192 * 8192, 250_000


class Trim(NamedTuple):
    """In seconds on the file's own clock."""

    start: Fraction
    end: Fraction | None = None


@dataclass(frozen=True)
class Playback:
    """`times` are in units of `clock`: each frame's start, then the last one's end. Without them
    the frames follow at `rate`. `tags` are attributes of FFmpeg's codec context."""

    rate: Fraction = Fraction(24)
    clock: Fraction | None = None
    times: Sequence[int] = ()
    tags: Mapping[str, Any] = field(default_factory=dict)
    timecode: str | None = None
    sound: Media | None = None
    trim: Trim | None = None


class Footage(ABC):
    count: int
    size: Size
    playback: Playback

    @abstractmethod
    def cursor(self) -> Cursor:
        """A new one, at the start."""


class Clip(Footage):
    """Upright RGB or RGBA frames in memory, in 8 or 16 bits or float.

    `convert` is applied to a frame each time that it is read, so that no second copy is held.
    """

    def __init__(
        self,
        frames: Sequence[Image],
        playback: Playback | None = None,
        convert: Callable[[Image], Image] = lambda frame: frame,
    ) -> None:
        if not len(frames):
            raise GenEraserError("The video has no frames. Check the range that was loaded.")
        self.frames, self.playback, self._convert = frames, playback or Playback(), convert
        self.count, self.size = len(frames), size_of(frames[0])
        check_limits("The video", self.count, self.size)

    def cursor(self) -> Cursor:
        return lambda index: Rgb(self._convert(self.frames[index]))


def exact_rate(fps: float) -> Fraction:
    """23.976 means 24000/1001."""
    television = Fraction(1000 * round(fps * 1.001), 1001)
    return (
        television if abs(television - fps) < 1e-4 * fps else Fraction(fps).limit_denominator(1000)
    )


def check_limits(name: object, count: int, size: Size) -> None:
    if max(size) > LARGEST_SIDE or size[0] * size[1] > LARGEST_AREA:
        raise GenEraserError(
            f"{name} is {size[0]}x{size[1]}, and the limit is {LARGEST_SIDE} pixels a side and "
            f"{LARGEST_AREA / 1e6:.0f} million in all. Crop it or scale it down."
        )
    if count > MOST_FRAMES:
        raise GenEraserError(
            f"{name} has {count} frames, and the limit is {MOST_FRAMES}. Cut it into parts."
        )
