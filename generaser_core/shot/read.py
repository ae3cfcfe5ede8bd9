"""Reads a video file, a folder of images or one image."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import av
import numpy as np
import psutil
from av.container import InputContainer
from av.video.reformatter import Interpolation

from ..errors import GenEraserError
from .images import Image, as_float, size_of

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"}
# The default conversion darkens luma by a level on each trip.
ACCURATE = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# Masks, mattes and working copies need the rest.
MEMORY_SHARE = 0.4


@dataclass
class Clip:
    """Upright RGB or RGBA frames. `video` is the file that their timing and sound come from."""

    frames: list[Image]
    video: Path | None = None
    timestamps: list[int | None] = field(default_factory=list)


def read_clip(path: Path) -> Clip:
    clip = Clip([], video=None if _is_stills(path) else path)
    for frame in _decode(path):
        clip.frames.append(_pixels(frame))
        clip.timestamps.append(frame.pts)
    if len({(frame.shape, frame.dtype) for frame in clip.frames}) > 1:
        sizes = ", ".join(sorted({_describe(frame) for frame in clip.frames}))
        raise GenEraserError(f"The frames of {path} differ ({sizes}). Save them all alike.")
    return clip


def read_masks(path: Path) -> list[Image]:
    """Bright and opaque is inside, in any colour."""
    masks = []
    for frame in _decode(path):
        red, green, blue, *alpha = np.moveaxis(_pixels(frame), -1, 0)
        brightness = as_float(np.maximum(np.maximum(red, green), blue))
        masks.append(brightness * (as_float(alpha[0]) if alpha else 1) > 0.5)
    return masks


@contextmanager
def open_media(path: Path) -> Iterator[InputContainer]:
    """Through an open file, because FFmpeg reads patterns and protocols into a name."""
    with path.open("rb") as file, av.open(file, "r") as container:
        yield container


def _describe(frame: Image) -> str:
    channels = "RGBA" if frame.shape[2] == 4 else "RGB"
    return "{}x{} ".format(*size_of(frame)) + f"{8 * frame.itemsize}-bit {channels}"


def _is_stills(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES


def _decode(path: Path) -> Iterator[av.VideoFrame]:
    if not path.exists():
        raise GenEraserError(f"{path} does not exist. Check the path.")
    files = _images_in(path) if path.is_dir() else [path]
    for file in files:
        try:
            yield from _decode_file(file, len(files))
        except av.FFmpegError as error:
            raise GenEraserError(
                f"{file} cannot be read as a video or an image ({error.strerror}). "
                "If it was cut short, copy or export it again."
            ) from error


def _images_in(folder: Path) -> list[Path]:
    """In natural order, so that frame 10 follows frame 9."""
    files = [f for f in folder.iterdir() if f.suffix.lower() in IMAGE_SUFFIXES and f.name[0] != "."]
    if not files:
        raise GenEraserError(f"{folder} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}).")
    return sorted(files, key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(20), f.name.casefold()))


def _decode_file(file: Path, files: int) -> Iterator[av.VideoFrame]:
    with open_media(file) as container:
        if not container.streams.video:
            raise GenEraserError(f"{file} has no picture. Choose a video or an image.")
        stream = container.streams.video[0]
        seconds = (container.duration or 0) / av.time_base
        expected = stream.frames or round(seconds * (stream.average_rate or 0)) or 1
        packets = frames = 0
        for packet in container.demux(stream):
            packets += packet.size > 0
            for frame in packet.decode():
                frames += 1
                _check_memory(file, frame, files * max(expected, frames))
                yield frame
        if packets < stream.frames or not frames:
            raise GenEraserError(
                f"{file} is cut short: only {frames} of its {expected} frames can be read. "
                "Copy or export it again."
            )


def _check_memory(file: Path, frame: av.VideoFrame, count: int) -> None:
    needed = count * frame.width * frame.height * (6 if _is_deep(frame) else 3)
    limit = MEMORY_SHARE * psutil.virtual_memory().total
    if needed > limit:
        raise GenEraserError(
            f"{file}: {count} frames of {frame.width}x{frame.height} take {needed / 1e9:.1f} GB, "
            f"and this machine's limit is {limit / 1e9:.1f} GB. Cut the clip into shorter parts."
        )


def _is_deep(frame: av.VideoFrame) -> bool:
    return frame.format.components[0].bits > 8


def _pixels(frame: av.VideoFrame) -> Image:
    alpha = any(component.is_alpha for component in frame.format.components)
    layout = (("rgb24", "rgba"), ("rgb48le", "rgba64le"))[_is_deep(frame)][alpha]
    pixels = frame.to_ndarray(format=layout, interpolation=ACCURATE)
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
