"""Makes a clip of any size and length: a person paces over a photo, with shadow and reflection.

    python benchmarks/walker.py 3840x2160x480 FOLDER

The camera sways, and the clip has sound and runs at 24000/1001. Its mask is 540 pixels high.
"""

import math
import sys
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import skimage.data
from av.video.reformatter import Colorspace

from generaser_core.shot.box import Box
from generaser_core.shot.footage import Clip, Playback
from generaser_core.shot.images import (
    Image,
    Matrix,
    Size,
    as_float,
    as_type,
    blur,
    per_channel,
    resize,
)
from generaser_core.shot.masks import Stencil
from generaser_core.shot.outputs import Output
from generaser_core.shot.picture import Patch, Rgb
from generaser_core.shot.sound import waveform_file
from generaser_core.shot.write import writing
from generaser_core.shot.yuv import Yuv
from generaser_core.training.scenes.actor import COLOURS, random_actor
from generaser_core.training.scenes.figures import person

RATE = Fraction(24000, 1001)
# In frames: one stride, and one walk there and back.
STRIDE, PERIOD = 16, 192


@dataclass
class Stage:
    """The square in which the person is drawn."""

    size: Size

    def frame(self, time: float) -> Image:
        return np.zeros((*self.size, 3), np.float32)

    def camera(self, time: float) -> Matrix:
        return np.eye(3)


def sprites(photo: Image, side: int) -> list[tuple[Image, Image, Image]]:
    """For each frame of a stride: the colour and cover of person and effects, and the body."""
    rng, stage = np.random.default_rng(3), Stage((side, side))
    actor = random_actor(rng, [photo], stage.size, 0.45, np.array([0.3, 0.5]), [person])
    actor = replace(actor, velocity=np.zeros(2), sway=np.zeros(2), jump=0, pace=math.tau / STRIDE)
    actor.paints = np.array([COLOURS["yellow"], COLOURS["blue"], (0.85, 0.65, 0.5)])
    drawn = []
    for time in range(STRIDE):
        pose = actor.pose(stage, time)
        body, layer = pose.project(), 0.35 * blur(pose.project(np.diag([1, -0.8])), side / 200)
        shadow = 0.5 * blur(pose.project(np.array([[1, -1.2], [0, -0.3]]))[..., 3], side / 300)
        layer[..., 3] += shadow * (1 - layer[..., 3])
        layer = body + layer * per_channel(1 - body[..., 3], layer)
        drawn.append((layer[..., :3] / (layer[..., 3:] + 1e-6), layer[..., 3], body[..., 3]))
    return drawn


def backdrop(photo: Image, size: Size) -> Yuv:
    """Enlarged, with detail of its own at the new size."""
    detail = np.random.default_rng(0).normal(0, 6 / 255, (size[1] // 2, size[0] // 2, 1))
    pixels = as_float(resize(photo, size)) + resize(detail.astype(np.float32), size)[..., None]
    frame = Rgb(as_type(pixels, np.uint8)).to_av()
    return Yuv.of(frame.reformat(format="yuv420p", dst_colorspace=Colorspace.ITU709))


def make_clip(folder: Path, size: Size, count: int) -> None:
    (width, height), side, sway = size, size[1] * 2 // 3, size[0] // 40
    photo = skimage.data.stereo_motorcycle()[0]
    wide, drawn = backdrop(photo, (width + 4 * sway, height)), sprites(photo, side)
    tone = np.sin(np.arange(round(48000 * count / RATE), dtype=np.float32) / 20)[None] / 4
    playback = Playback(RATE, sound=waveform_file(tone, 48000, lossless=False))
    timing, small = Clip([photo] * count, playback), (540 * width // height, 540)
    with (
        writing([Output(folder / "video.mp4", "h264")], timing) as write,
        writing([Output(folder / "mask.mp4", "h264")], Clip(timing.frames, Playback(RATE))) as mark,
    ):
        for index in range(count):
            pan = round(sway * (1 + math.sin(index / 40)))
            luma, *chroma = wide.planes
            planes = [luma[:, 2 * pan :][:, :width], *(c[:, pan:][:, : width // 2] for c in chroma)]
            left = round((width - side) * abs(index % PERIOD / PERIOD * 2 - 1))
            box = Box(left, height - side, left + side, height)
            colour, cover, body = drawn[index % STRIDE]
            write(replace(wide, planes=planes), [Patch(box, colour, cover)])
            mask = Stencil(box, body > 0.5).within(Box.whole(size), small)
            mark(Rgb(np.dstack([mask * np.uint8(255)] * 3)), ())


def parse(shape: str) -> tuple[Size, int]:
    width, height, count = map(int, shape.split("x"))
    return (width, height), count


if __name__ == "__main__":
    make_clip(Path(sys.argv[2]), *parse(sys.argv[1]))
