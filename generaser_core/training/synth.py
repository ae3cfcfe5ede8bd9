"""Synthetic pairs as files, laid out as the VOR data set is."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..errors import GenEraserError
from ..shot.footage import Clip
from ..shot.images import as_type
from ..shot.write import write_clip
from .scenes.backdrop import PhotoBackdrop, load_photos
from .scenes.scene import random_scene

SIZE = (480, 272)


def write_pairs(folder: Path, photo_folder: Path, count: int, seed: int) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise GenEraserError(f"{folder} is not empty. Choose a new folder.")
    photos = load_photos(photo_folder)
    (folder / "TEXT").mkdir(parents=True)
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        scene = random_scene(rng, PhotoBackdrop(rng, photos, SIZE), photos)
        sources, cleans, masks = scene.clip()
        parts = {
            "FG_BG": sources,
            "BG": cleans,
            "MASK": [as_type(np.dstack([m] * 3), np.uint8) for m in masks],
        }
        for part, frames in parts.items():
            write_clip(folder / part / f"{number:05}.mp4", frames, Clip(frames))
        (folder / "TEXT" / f"{number:05}.json").write_text(json.dumps(asdict(scene.text)))
