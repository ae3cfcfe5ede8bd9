"""A look at a few frames before the long run: the mask, the planned crops and the scouted matte."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from .finish.draft import make_draft
from .finish.outlook import Painted
from .painter import Eraser, Painter
from .planner import Planner
from .progress import Progress, unwatched
from .recipes.quality import Quality
from .shot.box import Box
from .shot.images import Image, Mask, at_most, size_of
from .shot.picture import Picture
from .shot.plan import Window
from .shot.shot import Shot
from .shot.spans import spans

SHOWN_AREA = 1280 * 720
MAGENTA, CYAN, YELLOW, WHITE = (1, 0, 1), (0, 1, 1), (1, 1, 0), (1, 1, 1)


def overlays(
    eraser: Eraser, shot: Shot, quality: Quality, count: int, progress: Progress = unwatched
) -> Iterator[Image]:
    """Up to `count`, spread over the object's time. Only the spans that hold them are planned."""
    painter = Painter(eraser, shot)
    planner, scouting = Planner(painter, quality), painter.recipe.scouting
    wanted = [shot.present[(2 * i + 1) * len(shot.present) // (2 * count)] for i in range(count)]
    for span in spans(shot, painter.recipe.canvas):
        here, wanted = [i for i in wanted if i in span], [i for i in wanted if i not in span]
        if not here:
            continue
        progress("scouting", span.start, shot.count)
        painter.reel.include(span)
        windows = planner.plan(span)
        glances = [planner.glance(window, scouting) for window in windows] if scouting else []
        # The scout skips frames, so the nearest that it saw stand in for the wanted ones.
        seen = glances[0].window.frames if glances else span
        for index in sorted({_nearest(seen, index) for index in here}):
            yield _draw(shot, index, painter.reel.pictures[index], windows, glances)


def _nearest(frames: range, index: int) -> int:
    return min(frames, key=lambda other: abs(other - index))


def _draw(
    shot: Shot, index: int, picture: Picture, windows: Sequence[Window], glances: Sequence[Painted]
) -> Image:
    size = at_most(shot.size, SHOWN_AREA)
    image = picture.rgb(shot.whole, size).clip(0, 1)
    mask, protect = (masks[index].within(shot.whole, size) for masks in (shot.masks, shot.protect))
    effects = np.zeros_like(mask)
    for window, frames in glances:
        painted = frames[window.frames.index(index)]
        if draft := make_draft(shot, index, picture, window.box_at(index), painted):
            effects |= draft.effects_in(shot.whole, size)
    _tint(image, effects & ~mask & ~protect, CYAN)
    _tint(image, mask & ~protect, MAGENTA)
    _tint(image, protect, YELLOW)
    from_frame = np.linalg.inv(shot.whole.to_frame(size))
    for window in windows:
        _outline(image, window.box_at(index).moved(from_frame, rounding=True))
    _number(image, index)
    return image


def _tint(image: Image, where: Mask, colour: tuple[float, float, float]) -> None:
    image[where] = (image[where] + colour) / 2


def _outline(image: Image, box: Box) -> None:
    """With a dark edge, so that it shows on any picture."""
    corners = (box.left, box.top), (box.right - 1, box.bottom - 1)
    cv2.rectangle(image, *corners, (0, 0, 0), 4)
    cv2.rectangle(image, *corners, WHITE, 2)


def _number(image: Image, index: int) -> None:
    """OpenCV draws text on 8-bit images only."""
    height, text = max(image.shape[0] // 24, 8), f"frame {index}"
    font = cv2.FONT_HERSHEY_SIMPLEX
    ink = np.zeros(image.shape[:2], np.uint8)
    cv2.putText(
        ink, text, (height, 2 * height), font, cv2.getFontScaleFromHeight(font, height), 255
    )
    plate = Box.around(ink > 0).padded(height // 3, size_of(ink)).slices
    image[plate] = ink[plate][..., None] / 255
