"""Tiny data sets on disk: a square that crosses a textured background."""

import json

import numpy as np

from generaser_core.shot.footage import Clip
from generaser_core.shot.write import write_clip
from generaser_core.training.triplets import TEXT, VOR


def write(path, frames):
    path.unlink(missing_ok=True)
    write_clip(path, list(frames), Clip(list(frames)))


def write_triplet(folder, name, layout=VOR, frames=5, size=(48, 32), seed=0, text="a box"):
    rng = np.random.default_rng(seed)
    blocks = rng.integers(0, 160, (size[1] // 8, size[0] // 8, 3), np.uint8)
    clean = np.stack([blocks.repeat(8, 0).repeat(8, 1)] * frames)
    mask = np.zeros_like(clean)
    for time in range(frames):
        mask[time, 10:22, 14 + time : 26 + time] = 255
    for part, clip in zip(layout, (clean | mask, mask, clean), strict=True):
        write(folder / part / f"{name}.mp4", clip)
    if text:
        (folder / TEXT).mkdir(exist_ok=True)
        (folder / TEXT / f"{name}.json").write_text(json.dumps({"object": text}))
