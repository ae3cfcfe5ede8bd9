"""Footage and its masks, checked and surveyed. No picture is held: a Reel reads them."""

import logging
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..errors import GenEraserError
from ..progress import Progress, unwatched, watched
from .box import Box
from .camera import Camera
from .footage import SMALLEST, Clip, Footage
from .images import Image, Mask, as_type
from .masks import Masks, check_object, fit_masks

# In frames: how long an effect may come before its object or outlast it, and how far away another
# frame may be that shows the background.
LINGER, REACH = 24, 80
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Marks:
    """What an artist may add to the mask. Masks are as `fit_masks` takes them.

    Nothing changes in `protect`, and `also` goes with the object. `grow` is in the source's pixels.
    Only the frames from `first` to `last` are erased or borrowed from; -1 is the clip's last.
    """

    protect: Iterable[Image] | None = None
    also: Iterable[Image] | None = None
    grow: int = 0
    first: int = 0
    last: int = -1


class Shot:
    def __init__(
        self,
        footage: Footage,
        masks: Iterable[Image],
        marks: Marks | None = None,
        progress: Progress = unwatched,
    ) -> None:
        marks = marks or Marks()
        self.footage, self.count, self.size = footage, footage.count, footage.size
        self.whole, self._progress = Box.whole(self.size), progress
        if min(self.size) < SMALLEST:
            raise GenEraserError(
                "The frames are {}x{}, which is too small to work on. ".format(*self.size)
                + f"Scale them up to {SMALLEST} pixels a side or more."
            )
        self.frames = _frame_range(marks.first, marks.last, self.count)
        objects, also = self._fit(masks, "mask"), self._fit(marks.also, "also-remove mask")
        self.protect = self._fit(marks.protect, "protect mask")
        part = f" in frames {self.frames[0]} to {self.frames[-1]}"
        joined = (objects[index].joined(also[index]) for index in self.frames)
        check_object(joined, self.size, part if len(self.frames) < self.count else "")
        grown = (objects[i].grown(marks.grow, self.size).joined(also[i]) for i in self.frames)
        self.masks = Masks(self.frames, watched(grown, progress, "masks", len(self.frames)))
        # The frames that have something in their mask.
        self.present = [index for index in self.frames if self.masks[index].box.area]

    @classmethod
    def of(
        cls, frames: Sequence[Image], masks: Iterable[Image], marks: Marks | None = None
    ) -> "Shot":
        return cls(Clip(frames), masks, marks)

    @cached_property
    def camera(self) -> Camera:
        """Tracked wherever a frame may be erased or borrowed from."""
        runs = self.around(LINGER + REACH, self.frames)
        return self.track([index for run in runs for index in run])

    def track(self, indices: Sequence[int]) -> Camera:
        picture = self.footage.cursor()
        frames = ((index, picture(index), self.masks[index]) for index in indices)
        return Camera(self.size, watched(frames, self._progress, "tracking", len(indices)))

    @cached_property
    def takes(self) -> list[range]:
        """The stretches between cuts."""
        ends = [self.frames.start, *self.camera.cuts, self.frames.stop]
        return [range(start, stop) for start, stop in pairwise(ends)]

    def take_of(self, index: int) -> range:
        return self.takes[bisect_right(self.camera.cuts, index)]

    def around(self, margin: int, within: range) -> list[range]:
        """The stretches that lie within `margin` frames of the object."""
        first, last = (bisect_right(self.present, end - 1) for end in (within.start, within.stop))
        runs: list[range] = []
        for index in self.present[first:last]:
            start = max(index - margin, within.start)
            if runs and runs[-1].stop >= start:
                start = runs.pop().start
            runs.append(range(start, min(index + margin + 1, within.stop)))
        return runs

    def glimpses(self, count: int) -> list[tuple[Image, Mask]]:
        """Full-size RGB frames in 8 bits and their masks, evenly spread over the object's time."""
        places = (np.arange(count) + 0.5) / count * len(self.present)
        picture, chosen = self.footage.cursor(), sorted({self.present[int(i)] for i in places})
        return [
            (as_type(picture(i).rgb(self.whole), np.uint8), self.masks[i].within(self.whole))
            for i in chosen
        ]

    def _fit(self, masks: Iterable[Image] | None, name: str) -> Masks:
        if masks is None:
            return Masks(range(0), ())
        masks = watched(masks, self._progress, f"reading the {name}", self.count)
        fitted = fit_masks(masks, self.count, self.frames, self.size, name)
        if name != "mask" and not any(fitted[index].box.area for index in self.frames):
            log.warning("The %s is empty, so it has no effect. Paint it white on black.", name)
        return fitted


def _frame_range(first: int, last: int, count: int) -> range:
    frames = range(first, count if last < 0 else last + 1)
    if not frames or frames.stop > count:
        raise GenEraserError(
            f"Cannot erase frames {first} to {frames.stop - 1}: the video has frames 0 to "
            f"{count - 1}. Choose a range within those."
        )
    return frames
