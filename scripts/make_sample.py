"""Makes the shipped sample: two synthetic walkers and their shadows over a photo.

    python scripts/make_sample.py PHOTO

docs/training.md names the photo, which is kept out of training.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from comfy_server import SAMPLE

from generaser_core.shot.footage import Clip
from generaser_core.shot.images import (
    Image,
    Matrix,
    Size,
    as_float,
    as_type,
    blur,
    per_channel,
    resize,
    translation,
)
from generaser_core.shot.read import read_clip
from generaser_core.shot.write import write_clip
from generaser_core.training.scenes.actor import COLOURS, Pose, random_actor
from generaser_core.training.scenes.effects import Layer
from generaser_core.training.scenes.figures import person
from generaser_core.training.scenes.scene import Role, Scene


@dataclass
class Pan:
    photo: Image
    size: Size = (640, 360)

    def camera(self, time: float) -> Matrix:
        return translation(-1.5 * time, 0)

    def frame(self, time: float) -> Image:
        matrix = self.camera(time) @ translation(-40, self.size[1] - self.photo.shape[0])
        return cv2.warpAffine(self.photo, matrix[:2], self.size, flags=cv2.INTER_CUBIC)


def afternoon_shadow(pose: Pose, speed: Matrix, time: float) -> Layer:
    cover = blur(pose.project(np.array([[1, -0.8], [0, -0.3]]))[..., 3], 1.2)
    return lambda frame: frame * per_channel(1 - 0.6 * cover, frame)


def walker(
    photo: Image, colour: str, height: float, place: tuple[float, float], speed: float
) -> Role:
    rng = np.random.default_rng(3)
    actor = replace(
        random_actor(rng, [photo], Pan.size, height, np.array(place)),
        figure=person(rng),
        paints=np.array([COLOURS[colour], (0.15, 0.18, 0.3), (0.85, 0.65, 0.5)]),
        height=height,
        velocity=np.array([speed, 0]),
        sway=np.zeros(2),
        jump=0,
        pace=0.4,
        anchored=True,
    )
    return Role(actor, {"shadow": afternoon_shadow})


if __name__ == "__main__":
    (original,) = read_clip(Path(sys.argv[1])).frames
    photo = resize(original, (720, round(720 * original.shape[0] / original.shape[1])))
    target = walker(photo, "red", 0.36, (0.75, 0.86), 0.02)
    bystander = walker(photo, "yellow", 0.26, (1.45, 0.75), -0.004)
    sources, _, masks = Scene(Pan(as_float(photo)), target, [bystander]).clip(41)
    mattes = [as_type(np.dstack([mask] * 3), np.uint8) for mask in masks]
    write_clip(SAMPLE / "generaser_sample.mp4", sources, Clip(sources))
    write_clip(SAMPLE / "generaser_sample_mask.mp4", mattes, Clip(mattes))
