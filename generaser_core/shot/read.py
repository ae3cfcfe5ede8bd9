"""Reads a video file, a folder of images or one image."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
import psutil
from av.container import InputContainer
from av.video.reformatter import Interpolation

from ..errors import GenEraserError
from .images import Image, as_float, size_of

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"}
# The default conversion darkens luma by a level on each trip.
ACCURATE = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
MEMORY_SHARE = 0.75
# In seconds: containers state their length only roughly.
LENGTH_SLACK = 0.25


@dataclass
class Clip:
    """Upright RGB or RGBA frames. `video` is the file that their timing and sound come from."""

    frames: list[Image]
    video: Path | None = None
    timestamps: list[int | None] = field(default_factory=list)
    clock: Fraction | None = None
    last_duration: int = 0


def read_clip(path: Path) -> Clip:
    clip = Clip([], video=None if _is_stills(path) else path)
    for frame in _decode(path):
        clip.frames.append(_pixels(frame))
        clip.timestamps.append(frame.pts)
        clip.clock, clip.last_duration = frame.time_base, frame.duration
    if any(frame.shape[2] == 4 for frame in clip.frames):
        clip.frames = [
            f if f.shape[2] == 4 else cv2.cvtColor(f, cv2.COLOR_RGB2RGBA) for f in clip.frames
        ]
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
    with path.open("rb") as file, av.open(file, "r", metadata_errors="replace") as container:
        yield container


def _describe(frame: Image) -> str:
    return "{}x{} ".format(*size_of(frame)) + f"in {8 * frame.itemsize} bits"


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
                "If it was cut short, copy it again; otherwise export it as H.264 or PNG."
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
        decoder = _decoder(stream)
        # An MP4 lists its packets, and a Matroska file states its length.
        unread, end, damaged, frames = len(stream.index_entries), 0.0, False, 0
        for packet in container.demux():
            if packet.size:
                end = max(
                    end, float(((packet.pts or 0) + (packet.duration or 0)) * packet.time_base)
                )
            if packet.stream.index == stream.index:
                if packet.size:
                    unread, damaged = unread - 1, packet.is_corrupt
                for frame in decoder.decode(packet):
                    frames += 1
                    frame.time_base = packet.time_base
                    _check_memory(file, frame, files * max(expected, frames))
                    yield frame
        ends_early = "matroska" in container.format.name and end < seconds - LENGTH_SLACK
        if unread > 0 or damaged or ends_early or not frames:
            raise GenEraserError(
                f"{file} is cut short: only {frames} of its {expected} frames can be read. "
                "Copy or export it again."
            )


def _decoder(stream: av.VideoStream) -> Any:
    """FFmpeg's own decoders ignore a WebM's transparency."""
    if stream.codec_context is None:
        raise GenEraserError("The video is in an unknown codec. Export it as H.264 or PNG.")
    library = {"vp8": "libvpx", "vp9": "libvpx-vp9"}.get(stream.codec_context.name)
    if library and "alpha_mode" in map(str.lower, stream.metadata):
        return av.CodecContext.create(library, "r")
    return stream.codec_context


def _check_memory(file: Path, frame: av.VideoFrame, count: int) -> None:
    # A transparent frame is held with and without its alpha. Masks and mattes take three bytes.
    per_pixel = (7 if _has_alpha(frame) else 3) * (2 if _is_deep(frame) else 1) + 3
    needed = count * frame.width * frame.height * per_pixel
    limit = MEMORY_SHARE * psutil.virtual_memory().total
    if needed > limit:
        raise GenEraserError(
            f"{file}: {count} frames of {frame.width}x{frame.height} take {needed / 1e9:.1f} GB, "
            f"and this machine's limit is {limit / 1e9:.1f} GB. Cut the clip into shorter parts."
        )


def _is_deep(frame: av.VideoFrame) -> bool:
    return frame.format.components[0].bits > 8


def _has_alpha(frame: av.VideoFrame) -> bool:
    if frame.format.has_palette:
        return bool((frame.to_ndarray(format="rgba")[..., 3] < 255).any())
    return any(component.is_alpha for component in frame.format.components)


def _pixels(frame: av.VideoFrame) -> Image:
    layout = (("rgb24", "rgba"), ("rgb48le", "rgba64le"))[_is_deep(frame)][_has_alpha(frame)]
    pixels = frame.to_ndarray(format=layout, interpolation=ACCURATE)
    if display := frame.side_data.get("DISPLAYMATRIX"):
        # It moves (x, y) to (ax + cy, bx + dy): quarter turns, and the mirroring of a selfie.
        a, b, _, c, d = np.frombuffer(bytes(display), np.int32)[:5]
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.ascontiguousarray(pixels)
