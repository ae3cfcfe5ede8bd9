"""What goes from the frames round the one being finished, worked out as results arrive."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..shot.box import Box
from ..shot.images import Image, Mask
from ..shot.masks import NOTHING, Stencil
from ..shot.picture import Picture
from ..shot.plan import Window
from ..shot.reel import Reel
from ..shot.shot import Shot
from .draft import make_draft
from .zones import CLEAR, Erasure, find_erasures


class Painted(NamedTuple):
    """A model's frames for a window. A Wan's are padded to 4n+1, so there may be more."""

    window: Window
    frames: Sequence[Image]


class Outlook:
    """`painted` comes in the order of its windows' first frames, and is drawn as it is needed."""

    def __init__(self, shot: Shot, painted: Iterable[Painted], sensitivity: float) -> None:
        self.reel, self._shot, self._sensitivity = Reel(shot), shot, sensitivity
        self._painted, self._drawn = iter(painted), -1
        self._waiting: dict[int, list[tuple[Window, Image]]] = defaultdict(list)
        self._erasures: dict[int, list[Erasure]] = {}
        self._holes: dict[int, Stencil] = {}

    def hold(self, frames: range) -> None:
        """Prepares the last of `frames` to be finished, and keeps what all of them need."""
        self.reel.hold(frames)
        for index in [index for index in self._erasures if not self.reel.needs(index)]:
            del self._erasures[index]
        for index in [index for index in self._holes if not self.reel.reaches(index)]:
            del self._holes[index]
        self._draw(frames[-1])
        if frames[-1] in self._waiting or frames[-1] in self._erasures:
            for index, picture in self.reel.look_ahead():
                self._draw(index)
                self._judge(index, picture)

    def erasures(self, index: int) -> list[Erasure]:
        return self._erasures.get(index, [])

    def hole(self, index: int) -> Mask:
        """At the tracking size. It is kept for longer than the erasures."""
        return self._holes.get(index, NOTHING).within(Box.whole(self._shot.camera.size))

    def small_zones(self, index: int) -> Image:
        """Of the whole frame, at the tracking size."""
        whole, size = self._shot.whole, self._shot.camera.size
        parts = (erasure.zones_in(whole, size) for erasure in self.erasures(index))
        zones: Image = np.maximum.reduce([np.full(size[::-1], CLEAR, np.uint8), *parts])
        return zones

    def _draw(self, index: int) -> None:
        """Until no window that holds this frame is still to come."""
        while self._drawn <= index and (painted := next(self._painted, None)):
            self._drawn = painted.window.frames.start
            for number, frame in zip(painted.window.frames, painted.frames, strict=False):
                self._waiting[number].append((painted.window, frame))

    def _judge(self, index: int, picture: Picture) -> None:
        drafts = []
        for window, frame in self._waiting.pop(index, ()):
            crop = window.box_at(index)
            if draft := make_draft(self._shot, index, picture, crop, frame, self._sensitivity):
                # Weighted by the distance to the window's ends, overlaps become cross-fades.
                weight = min(index + 1 - window.frames.start, window.frames.stop - index)
                drafts.append((draft, float(weight)))
        if drafts:
            self._erasures[index] = find_erasures(self._shot, index, drafts)
            self._holes[index] = Stencil.of(self.small_zones(index) > CLEAR)
