"""The plan stage. A quick pass of the model itself, the *scout*, finds where the effects are."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from .finish.draft import make_draft
from .finish.outlook import Painted
from .model.guidance import Guidance
from .painter import Painter
from .recipes.base import Scouting
from .recipes.quality import Quality
from .sampling import Sampling
from .shot.box import Box
from .shot.crops import Cropper, Subject, assign, thinned
from .shot.plan import Window
from .shot.spans import find_objects, spans

# A crop with less than this share of what was scouted shows enough more to be scouted again.
CLOSER = 1 / 8


class Planner:
    def __init__(self, painter: Painter, quality: Quality) -> None:
        self._painter = painter
        self._recipe, self._shot = painter.recipe, painter.reel.shot
        taken = self._recipe.shortcuts(quality)
        self._cropper = Cropper(
            self._shot.size, self._recipe.canvas, taken.tight_crop, taken.pixels
        )

    def windows(self) -> Iterator[Window]:
        """In the order of their first frames. Each is planned only when it is asked for."""
        for span in spans(self._shot, self._recipe.canvas):
            yield from self.plan(span)

    def plan(self, span: range) -> list[Window]:
        """The windows of one of the shot's `spans`. Spans may be left out, but not reordered."""
        shot, scouting = self._shot, self._recipe.scouting
        subjects = [Subject(track, track) for track in find_objects(shot, span)]
        windows = self._cropper.windows(subjects)
        if scouting and windows[0].boxes[0] != shot.whole:
            whole = replace(windows[0], boxes=(shot.whole,) * len(span))
            subjects = assign(subjects, self._scout(whole, scouting), scouting.stride // 2)
            windows = [self._look_closer(w, scouting) for w in self._cropper.windows(subjects)]
        return windows

    def glance(self, window: Window, scouting: Scouting) -> Painted:
        """What the scout makes of a window."""
        self._painter.reel.include(window.frames)
        seen = thinned(window, scouting.stride, self._recipe.canvas, scouting.share)
        sampling = Sampling(steps=scouting.steps, guidance=Guidance("single"))
        return self._painter.paint(seen, sampling)

    def widened(self, painted: Painted) -> Window | None:
        """A larger window, if the edge of this one cut a change off."""
        if not self._recipe.scouting or painted.window.boxes[0] == self._shot.whole:
            return None
        return self._cropper.widened(painted.window, self._changes(painted, every=3))

    def _look_closer(self, window: Window, scouting: Scouting) -> Window:
        while window.boxes[0].area < CLOSER * self._shot.whole.area:
            if not (wider := self._cropper.widened(window, self._scout(window, scouting))):
                break
            window = wider
        return window

    def _scout(self, window: Window, scouting: Scouting) -> list[tuple[int, Box]]:
        return self._changes(self.glance(window, scouting))

    def _changes(self, painted: Painted, every: int = 1) -> list[tuple[int, Box]]:
        (window, frames), pictures = painted, self._painter.reel.pictures
        items, changes = zip(window.frames, window.boxes, frames, strict=False), []
        for index, box, frame in islice(items, 0, None, every):
            draft = make_draft(self._shot, index, pictures[index], box, frame)
            changes += [(index, change) for change in (draft.changes if draft else ())]
        return changes
