"""The pictures round a place in a shot, so that memory does not grow with the shot's length.

A frame looks at its near neighbours, and beyond them at *anchors*, which thin out with distance.
Two cursors read the footage: one for the frames at hand, and one that runs ahead for the anchors.
"""

from collections.abc import Iterator

from .box import Box
from .images import Image, Mask, Size
from .picture import Picture
from .plan import Window
from .shot import REACH, Shot

NEAR = 4
# Up to each distance, every so-manyth frame of the take is an anchor.
STRIDES = ((16, 4), (48, 8), (REACH, 16))


class Reel:
    def __init__(self, shot: Shot) -> None:
        self.shot = shot
        self.pictures: dict[int, Picture] = {}
        self.lumas: dict[int, Image] = {}
        self._near, self._far = shot.footage.cursor(), shot.footage.cursor()
        self._held, self._seen = range(0), 0

    def hold(self, frames: range) -> None:
        """Reads these frames and their near neighbours, and forgets what only earlier ones need."""
        assert frames.start >= self._held.start, "a reel only moves forward"
        self._held = frames
        for index in [index for index in self.pictures if not self.needs(index)]:
            del self.pictures[index]
        for index in [index for index in self.lumas if not self.reaches(index)]:
            del self.lumas[index]
        for index in range(max(frames.start - NEAR, 0), min(frames.stop + NEAR, self.shot.count)):
            if index not in self.pictures:
                self.pictures[index] = self._near(index)

    def include(self, frames: range) -> None:
        """Holds them, unless they are among the held ones already."""
        if frames[0] not in self._held or frames[-1] not in self._held:
            self.hold(range(frames[0], frames[-1] + 1))

    def look_ahead(self) -> Iterator[tuple[int, Picture]]:
        """Reads all that the held frames can see, and gives each picture that is new to it."""
        frames, held = self.shot.frames, self._held
        start = max(held.start - REACH, frames.start, self._seen)
        for index in range(start, min(held.stop + REACH, frames.stop)):
            picture = self.pictures.get(index) or self._far(index)
            self.lumas[index], self._seen = picture.luma(self.shot.camera.size), index + 1
            if self.needs(index) and self._is_anchor(index, STRIDES[0][1]):
                self.pictures[index] = picture
            yield index, picture

    def sees(self, index: int, other: int) -> bool:
        """Whether `other` is a neighbour or an anchor of a frame."""
        distance = abs(other - index)
        if distance <= NEAR or distance > REACH:
            return distance <= NEAR
        return self._is_anchor(other, next(step for reach, step in STRIDES if distance <= reach))

    def needs(self, index: int) -> bool:
        """Whether the held frames, or later ones, may want that frame's picture."""
        return index >= self._held.start or self.sees(self._held.start, index)

    def reaches(self, index: int) -> bool:
        return index >= self._held.start - REACH

    def crop(self, window: Window) -> tuple[list[Image], list[Mask]]:
        """The window's frames, as float, and its masks. Its frames must be held."""
        crops = [
            crop_frame(self.shot, index, self.pictures[index], box, window.size)
            for index, box in zip(window.frames, window.boxes, strict=True)
        ]
        return [frame for frame, _ in crops], [mask for _, mask in crops]

    def _is_anchor(self, index: int, stride: int) -> bool:
        take = self.shot.take_of(index)
        # The ends of a take are where the object has got furthest.
        return (index - take.start) % stride == 0 or index == take[-1]


def crop_frame(
    shot: Shot, index: int, picture: Picture, box: Box, size: Size
) -> tuple[Image, Mask]:
    """What a model is shown of a frame."""
    return picture.rgb(box, size).clip(0, 1), shot.masks[index].within(box, size)
