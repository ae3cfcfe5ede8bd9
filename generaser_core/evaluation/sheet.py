"""A contact sheet: a row for each clip, with source, result, ground truth and error."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageOps

from ..errors import GenEraserError
from ..shot.images import Image, as_float, as_type, grow
from ..training.triplets import Frames

TILE = (384, 216)
OUTLINE = (1, 1, 0)
ERROR_GAIN = 4


def check_sheet(path: Path) -> None:
    """Finds what would stop `write_sheet`, or lose data, before the long work."""
    if path.suffix.lower() != ".png" or not path.parent.is_dir():
        raise GenEraserError(f"Cannot write {path}. Name a .png file in a folder that exists.")
    if path.exists():
        raise GenEraserError(f"{path} already exists. Remove it, or choose another name.")


def sheet_row(name: str, frames: Frames, results: Sequence[Image]) -> Image:
    """Of the middle one among the frames that hold the object."""
    holding = [index for index, mask in enumerate(frames.masks) if mask.any()]
    index = holding[len(holding) // 2]
    mask, result = frames.masks[index], as_float(results[index])
    outline = grow(mask, max(mask.shape[1] / TILE[0], 1)) & ~mask
    source = np.where(outline[..., None], OUTLINE, as_float(frames.source[index]))
    tiles = [_tile(source, name), _tile(result, "result")]
    if frames.clean:
        clean = as_float(frames.clean[index])
        error = ERROR_GAIN * np.abs(result - clean)
        tiles += [_tile(clean, "ground truth"), _tile(error, f"error x {ERROR_GAIN}")]
    return np.hstack(tiles)


def write_sheet(path: Path, rows: Sequence[Image]) -> None:
    width = max(row.shape[1] for row in rows)
    padded = [np.pad(row, [(0, 0), (0, width - row.shape[1]), (0, 0)]) for row in rows]
    PIL.Image.fromarray(np.vstack(padded)).save(path)


def _tile(picture: Image, label: str) -> Image:
    tile = ImageOps.pad(PIL.Image.fromarray(as_type(picture, np.uint8)), TILE)
    ImageDraw.Draw(tile).text((6, 4), label, font_size=14, stroke_width=2, stroke_fill="black")
    return np.asarray(tile)
