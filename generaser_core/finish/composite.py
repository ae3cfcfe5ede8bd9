"""The finishing stage as a whole. Outside the matte the source passes through untouched."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from ..shot.images import LEVEL, Image
from ..shot.picture import Patch, Picture, Rgb
from ..shot.shot import Shot
from ..threads import WORKERS, in_order
from .fill import Filler
from .grain import regrain
from .outlook import Outlook, Painted
from .painted_plate import CleanPlate, PlateLayer
from .zones import CLEAR, Erasure

# In an erasure's unit.
FEATHER = 2


@dataclass(frozen=True)
class Finishing:
    """A higher `sensitivity` takes fainter changes. `regrain` at 1 matches the source's grain."""

    sensitivity: float = 1.0
    regrain: float = 0.0
    plate: CleanPlate | None = None


class Finished(NamedTuple):
    """A source picture, and what is to be pasted on it."""

    picture: Picture
    patches: Sequence[Patch]

    @property
    def frame(self) -> Image:
        """RGB or RGBA, in the source's type."""
        return Rgb(self.picture.pixels()).pasted(self.patches).array

    @property
    def matte(self) -> Image:
        matte = np.zeros(self.picture.size[::-1], np.float32)
        for patch in self.patches:
            matte[patch.box.slices] = patch.matte
        return matte


class Finisher:
    """Making one checks its settings, so that can come before the long work."""

    def __init__(self, shot: Shot, finishing: Finishing | None = None) -> None:
        self._shot, self._settings = shot, finishing or Finishing()
        self._plate = self._settings.plate and PlateLayer(shot, self._settings.plate)

    def composite(self, painted: Iterable[Painted]) -> Iterator[Finished]:
        """Every frame of the footage, in order. It draws on `painted` only as far as it must."""
        return in_order(self._tasks(Outlook(self._shot, painted, self._settings.sensitivity)))

    def _tasks(self, outlook: Outlook) -> Iterator[Callable[[], Finished]]:
        filler = Filler(outlook)
        for index in range(self._shot.count):
            outlook.hold(range(max(index - WORKERS, 0), index + 1))
            filler.views.forget()
            yield partial(self._finish, index, outlook, filler)

    def _finish(self, index: int, outlook: Outlook, filler: Filler) -> Finished:
        picture, erasures, patches = outlook.reel.pictures[index], outlook.erasures(index), []
        plate = self._plate if erasures else None
        motion = plate.locate(index, picture, outlook.hole(index)) if plate else None
        for erasure in erasures:
            source = picture.rgb(erasure.box)
            fill = filler.fill(index, erasure, source)
            if plate and motion is not None:
                fill = plate.over(fill, source, erasure, motion)
            if amount := self._settings.regrain:
                fill = regrain(fill, source, erasure.zones == CLEAR, amount, index)
            patches.append(Patch(erasure.box, fill, self._matte(index, erasure, picture)))
        return Finished(picture, patches)

    def _matte(self, index: int, erasure: Erasure, picture: Picture) -> Image:
        """Feathered outward from the mask, and a level high as far as a change of colour shows."""
        box, hole = erasure.box, (erasure.zones > CLEAR).view(np.uint8)
        depth = cv2.distanceTransform(hole, cv2.DIST_L2, 3) / (FEATHER * erasure.unit)
        halo = cv2.dilate(hole, np.ones((2 * picture.colour_reach + 1,) * 2, np.uint8))
        matte: Image = np.maximum(depth.clip(0, 1), halo * np.float32(LEVEL))
        matte[erasure.body.within(box)] = 1
        matte[self._shot.protect[index].within(box)] = 0
        return matte
