"""Small data sets on disk, as lossless folders of frames."""

import numpy as np

from generaser_core.shot.footage import Clip
from generaser_core.shot.write import write_clip
from generaser_core.training.triplets import ROSE


def save(path, frames):
    frames = [f if f.ndim == 3 else np.dstack([f * np.uint8(255)] * 3) for f in frames]
    write_clip(path, frames, Clip(frames))


def save_triplet(folder, name, clip, layout=ROSE):
    for part, frames in zip(layout, (clip.source, clip.masks, clip.clean), strict=False):
        save(folder / part / name, frames)
