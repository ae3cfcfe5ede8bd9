"""An artist's clean plate: one frame with the object painted out, which follows the camera."""

from typing import NamedTuple

import cv2
import numpy as np

from ..errors import GenEraserError
from ..shot.camera import ALIKE, Glance, glance, track
from ..shot.images import (
    LEVEL,
    Image,
    Mask,
    Matrix,
    as_float,
    as_type,
    blur,
    mean_square,
    mix,
    resize,
    size_of,
)
from ..shot.masks import NOTHING
from ..shot.picture import Picture
from ..shot.points import grid, look_up
from ..shot.shot import LINGER, Shot
from .colour import exposure_step
from .zones import CELL, CLEAR, OBJECT, Erasure

# Under an effect, a plate that differs from the fill by more than this lacks a passer-by.
PASSER_BY = 30 * LEVEL


class CleanPlate(NamedTuple):
    """The `image` was painted on this `frame`. It may be of another size."""

    image: Image
    frame: int = 0


class PlateLayer:
    def __init__(self, shot: Shot, plate: CleanPlate) -> None:
        _check_fit(shot, plate)
        self._shot, size, pixels = shot, shot.camera.size, as_float(plate.image)
        self._image = resize(pixels if pixels.shape[2] == 4 else _opaque(pixels), shot.size)
        own = glance(plate.frame, shot.footage.cursor()(plate.frame), shot.masks[plate.frame], size)
        small = resize(self._image, size)
        # Where it is transparent, its frame shows through, so that there is enough to track.
        seen = mix(as_float(own.colour), small[..., :3].copy(), small[..., 3].copy())
        self._colour = as_type(seen, np.uint8)
        _, step, change = track(own, own._replace(colour=self._colour))
        if step is None or change > 2 * ALIKE:
            raise GenEraserError(
                f"The clean plate does not show frame {plate.frame} of the video. Give the number "
                "of the frame that it was painted on. (In ComfyUI, a plate with transparency must "
                "go through Join Image with Alpha.)"
            )
        to_plate = np.linalg.inv(shot.camera.shrink) @ step @ shot.camera.shrink
        chained = _motions(shot, plate.frame)
        self._motions = {i: to_plate @ np.linalg.inv(motion) for i, motion in chained.items()}

    def locate(self, index: int, picture: Picture, hole: Mask) -> Matrix | None:
        """From a frame to the plate, or None if it shows another scene.

        Steps that are chained over a long shot drift, so the two are then tracked directly.
        """
        camera = self._shot.camera
        chained = self._motions.get(index, np.eye(3))
        enlarge = np.linalg.inv(camera.shrink)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        near = camera.shrink @ chained @ enlarge
        plate = cv2.warpPerspective(self._colour, near, camera.size, flags=flags)
        frame = glance(index, picture, NOTHING, camera.size)
        _, step, change = track(frame._replace(objects=hole), Glance(index, plate, hole))
        if step is not None and change < ALIKE:
            return chained @ enlarge @ step @ camera.shrink
        return chained if index in self._motions else None

    def over(self, fill: Image, source: Image, erasure: Erasure, motion: Matrix) -> Image:
        """The plate wins under the object, and under its effects unless something passes there."""
        box, unit = erasure.box, self._shot.camera.unit
        points = grid(box.size, motion @ box.to_frame(box.size))
        *colours, painted = cv2.split(look_up(self._image, points, cv2.INTER_CUBIC, outside=0))
        plate = cv2.merge(colours)
        cells = tuple(max(round(side / unit / CELL), 2) for side in box.size)
        known = (erasure.zones == CLEAR) & (painted > 0.99)
        plate += exposure_step(source - plate, known, (cells[0], cells[1]))
        agrees = np.exp(-((blur(mean_square(plate - fill), 2 * unit) / PASSER_BY**2) ** 2))
        return mix(fill, plate, painted.clip(0, 1) * np.maximum(erasure.zones == OBJECT, agrees))


def _check_fit(shot: Shot, plate: CleanPlate) -> None:
    width, height = size_of(plate.image)
    if abs(width * shot.size[1] / (height * shot.size[0]) - 1) > 0.02:
        raise GenEraserError(
            f"The clean plate is {width}x{height}, which is not the shape of the video "
            "({}x{}). Paint it on a whole frame.".format(*shot.size)
        )
    if plate.frame >= shot.count:
        raise GenEraserError(
            f"The clean plate is said to be frame {plate.frame}, and the video has frames 0 to "
            f"{shot.count - 1}. Give the number of the frame that it was painted on."
        )


def _motions(shot: Shot, start: int) -> dict[int, Matrix]:
    """To each frame that may be erased, also from a frame that the shot's own camera leaves out."""
    runs = shot.around(LINGER, shot.frames)
    frames = range(min(start, runs[0].start), max(start + 1, runs[-1].stop))
    camera = shot.camera if frames == runs[0] else shot.track(frames)
    return camera.motions(start, frames)


def _opaque(pixels: Image) -> Image:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
