"""A workflow's job on a clip that takes a moment, in the place of the sample."""

import numpy as np
from footage import psnr, walk

from generaser_core.shot.footage import Clip
from generaser_core.shot.images import as_float
from generaser_core.shot.read import read_clip
from generaser_core.shot.write import write_clip

CLIP = walk(frames=9, speed=12)
FILES = {"generaser_sample.mp4": "tiny.mp4", "generaser_sample_mask.mp4": "tiny_mask.mp4"}


def write_files(folder):
    masks = [np.dstack([mask] * 3) * np.uint8(255) for mask in CLIP.masks]
    for name, frames in zip(FILES.values(), (CLIP.source, masks), strict=True):
        write_clip(folder / name, frames, Clip(frames))
    return [folder / name for name in FILES.values()]


def on_tiny_clip(prompt, **changes):
    """`changes` are inputs, by the type of their node."""
    for node in prompt.values():
        if node["class_type"] == "LoadVideo":
            node["inputs"]["file"] = FILES[node["inputs"]["file"]]
        node["inputs"] |= changes.get(node["class_type"], {})
    return prompt


def is_erased(path):
    """Left in, the box scores under 10 dB."""
    frames = [255 * as_float(frame) for frame in read_clip(path).frames]
    return psnr(frames, CLIP.clean, CLIP.masks) > 22
