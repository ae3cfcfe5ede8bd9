"""A figure with paints, a size and a path through the frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ...shot.images import Image, Matrix, Size, as_float, resize
from .backdrop import Backdrop, random_texture
from .chance import log_uniform, pick, sign
from .figures import FIGURES, Figure, FigureMaker

COLOURS = {
    "red": (0.75, 0.15, 0.13),
    "orange": (0.9, 0.5, 0.15),
    "yellow": (0.88, 0.8, 0.2),
    "green": (0.2, 0.55, 0.25),
    "blue": (0.18, 0.3, 0.7),
    "purple": (0.55, 0.25, 0.6),
    "brown": (0.48, 0.33, 0.22),
    "white": (0.9, 0.9, 0.9),
    "grey": (0.5, 0.5, 0.5),
    "black": (0.1, 0.1, 0.1),
}
# A sprite spans x from -1.05 to 1.05, and y from -1.2 to 0.2.
SPRITE_ORIGIN = np.array([1.05, 1.2])
SPRITE_EXTENT = np.array([2.1, 1.4])
UPRIGHT = np.eye(2)


class Pose(NamedTuple):
    """An actor at one moment, in pixels. `sprite` is premultiplied RGBA."""

    sprite: Image
    ground: Matrix
    jump: float
    height: float
    size: Size

    def project(self, shape: Matrix = UPRIGHT, offset: Sequence[float] = (0, 0)) -> Image:
        """The sprite in the frame, sheared or flipped about its ground point by `shape`."""
        unit = self.sprite.shape[0] / SPRITE_EXTENT[1]
        corner = shape @ (-SPRITE_ORIGIN - (0, self.jump)) + offset
        matrix = np.column_stack([shape * self.height / unit, self.ground + corner * self.height])
        return cv2.warpAffine(self.sprite, matrix, self.size)


@dataclass
class Actor:
    """`place` is its ground point in the middle frame. An `anchored` one moves with the world."""

    name: str
    figure: Figure
    paints: Matrix
    texture: Image
    height: float
    place: Matrix
    velocity: Matrix
    sway: Matrix
    jump: float
    pace: float
    phase: float
    anchored: bool

    def ground(self, backdrop: Backdrop, time: float) -> Matrix:
        sway = self.sway * math.sin(0.15 * time + self.phase)
        point: Matrix = (self.place + self.velocity * time + sway) * backdrop.size[1]
        return (backdrop.camera(time) @ [*point, 1])[:2] if self.anchored else point

    def pose(self, backdrop: Backdrop, time: float) -> Pose:
        phase = self.phase + self.pace * time
        jump = self.jump * abs(math.sin(phase / 3))
        height = self.height * backdrop.size[1]
        return Pose(self._draw(phase), self.ground(backdrop, time), jump, height, backdrop.size)

    def _draw(self, phase: float) -> Image:
        """At twice the size, then shrunk for soft edges."""
        height, width = self.texture.shape[:2]
        unit = 2 * height / SPRITE_EXTENT[1]
        facing = (math.copysign(1, self.velocity[0]), 1)
        canvas = np.zeros((2 * height, 2 * width, 4), np.uint8)
        for stroke in self.figure(phase):
            points = [
                ((np.multiply(stroke.points, facing) + SPRITE_ORIGIN) * unit).astype(np.int32)
            ]
            colour = (*(255 * self.paints[stroke.paint]).tolist(), 255)
            if stroke.solid:
                cv2.fillPoly(canvas, points, colour)
            cv2.polylines(canvas, points, False, colour, max(round(stroke.width * unit), 1))
        return cv2.multiply(as_float(resize(canvas, (width, height))), self.texture).clip(max=1)


def random_actor(
    rng: Generator,
    photos: Sequence[Image],
    size: Size,
    height: float,
    place: Matrix,
    figures: Sequence[FigureMaker] = FIGURES,
) -> Actor:
    figure, colour = pick(rng, figures), pick(rng, list(COLOURS))
    height *= 1 if figure.__name__ in ("person", "bicycle") else rng.uniform(0.5, 0.9)
    others = [COLOURS[pick(rng, [colour, *COLOURS])] for _ in range(2)]
    paints = (np.array([COLOURS[colour], *others]) + rng.normal(0, 0.06, (3, 3))).clip(0, 1)
    width, rows = (max(round(side * height * size[1]), 4) for side in SPRITE_EXTENT)
    shading = random_texture(rng, photos, (width, rows), log_uniform(rng, 0.3, 3))
    shading += 1 - np.array(cv2.mean(shading)[:3], np.float32)
    speed = pick(rng, (0.002, 0.012, 0.02, 0.03, 0.045)) * rng.uniform(0.3, 1.1)
    return Actor(
        name=f"{colour} {figure.__name__}",
        figure=figure(rng),
        paints=paints,
        texture=np.dstack([shading, np.ones_like(shading[..., 0])]),
        height=height,
        place=place,
        velocity=speed * np.array([sign(rng), rng.normal(0, 0.15)]),
        sway=speed * rng.normal(0, (2, 0.7)),
        jump=(rng.random() < 0.2) * rng.uniform(0, 0.5),
        pace=rng.uniform(0.1, 0.6),
        phase=rng.uniform(0, math.tau),
        anchored=rng.random() < 0.25,
    )
