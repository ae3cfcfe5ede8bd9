"""The plan: which frames and which part of the picture each run of the model works on."""

import math
from dataclasses import dataclass

from ..errors import GenEraserError
from .box import Box
from .images import Size


@dataclass(frozen=True)
class Canvas:
    """What a model works on: about `area` pixels in multiples of `grid`, `frames` at a time.

    A crop leaves room for effects that `reach` so many lengths of the object, whatever a scout saw.
    """

    area: int
    grid: int
    frames: int
    overlap: int
    frame_step: int = 4
    reach: float = 2.0

    def fit(self, size: Size, share: float = 1.0) -> Size:
        """With the proportions of `size`, and a `share` of the area."""
        scale = math.sqrt(share * self.area / math.prod(size))
        width, height = (max(round(side * scale / self.grid), 1) * self.grid for side in size)
        return width, height


@dataclass(frozen=True)
class Window:
    """The model sees a box of each of these frames, resized to `size`. All boxes have one size."""

    frames: range
    boxes: tuple[Box, ...]
    size: Size
    frame_step: int = Canvas.frame_step

    @classmethod
    def still(
        cls, frames: range, box: Box, size: Size, frame_step: int = Canvas.frame_step
    ) -> "Window":
        return cls(frames, (box,) * len(frames), size, frame_step)

    @property
    def padded_length(self) -> int:
        """A video VAE takes n * frame_step + 1 frames, so the last one may be repeated."""
        return len(self.frames) + (1 - len(self.frames)) % self.frame_step

    def box_at(self, index: int) -> Box:
        return self.boxes[self.frames.index(index)]


@dataclass(frozen=True)
class Plan:
    """Its windows are in the order of their first frames."""

    frame_count: int
    size: Size
    windows: tuple[Window, ...]

    @classmethod
    def whole(cls, frame_count: int, size: Size) -> "Plan":
        """What another remover did: every frame and the whole picture."""
        return cls(frame_count, size, (Window.still(range(frame_count), Box.whole(size), size),))

    def check_fits(self, frame_count: int, size: Size) -> None:
        if (frame_count, size) != (self.frame_count, self.size):
            raise GenEraserError(
                f"The plan is for {self.frame_count} frames of {self.size[0]}x{self.size[1]}, and "
                f"the video has {frame_count} of {size[0]}x{size[1]}. Connect the same frames that "
                "the plan was made from."
            )

    def check_grid(self, canvas: Canvas) -> None:
        for window in self.windows:
            off_grid = any(side % canvas.grid for side in window.size)
            too_large = (
                math.prod(window.size) > 3 * canvas.area or len(window.frames) > canvas.frames
            )
            if off_grid or too_large:
                raise GenEraserError(
                    "The plan was made for another model, and its windows do not suit this one. "
                    "Disconnect the plan input."
                )
