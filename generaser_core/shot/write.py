"""Writes frames as H.264 with the source's timing, colour tags and sound, or as PNG files."""

import math
import os
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from fractions import Fraction
from itertools import chain, pairwise, permutations
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, Interpolation

from ..errors import GenEraserError
from .images import Image, size_of
from .read import ACCURATE, Clip, open_media
from .sound import Sound

CONTAINERS = (".mp4", ".mov", ".mkv")
STILLS_RATE = Fraction(24)
# FFmpeg's code for BT.709's matrix, primaries and transfer alike.
BT709 = 1
# From a stream's tag to the converter's matrix. An untagged stream was read as BT.601.
MATRICES = {BT709: Colorspace.ITU709, 7: Colorspace.SMPTE240M, 9: Colorspace.BT2020}


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Finds what would stop `write_clip`, or lose data, before the long work."""
    for first, second in permutations((path.resolve() for path in outputs), 2):
        if first.is_relative_to(second):
            raise GenEraserError(f"Two outputs share {second}. Give each its own name.")
    for path in outputs:
        if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
            raise GenEraserError(
                f"{path} is one of the inputs. Choose another name for the output."
            )
        if _is_video(path) and path.suffix.lower() not in CONTAINERS:
            raise GenEraserError(
                f"Cannot write {path}. End the name in {', '.join(CONTAINERS)}, or give it no "
                "extension for a folder of PNG frames."
            )
        _check_free(path)
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise GenEraserError(f"Cannot write in {folder}. Choose another place for {path.name}.")


def write_clip(path: Path, frames: Iterable[Image], like: Clip) -> None:
    """Under a temporary name first, so that a failure leaves nothing at `path`."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".generaser-", dir=path.parent) as folder:
        partial = Path(folder, "partial" + path.suffix)
        if _is_video(path):
            _write_video(partial, frames, like)
        else:
            _write_stills(partial, frames)
        _check_free(path)
        for written in list(partial.iterdir()) if path.is_dir() else [partial]:
            written.replace(path / written.relative_to(partial))


def _is_video(path: Path) -> bool:
    return bool(path.suffix) and not path.is_dir()


def _check_free(path: Path) -> None:
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise GenEraserError(f"{path} already exists. Remove it, or choose another name.")


def _write_stills(folder: Path, frames: Iterable[Image]) -> None:
    folder.mkdir()
    for index, frame in enumerate(frames):
        order = cv2.COLOR_RGBA2BGRA if frame.shape[2] == 4 else cv2.COLOR_RGB2BGR
        _, png = cv2.imencode(".png", cv2.cvtColor(frame, order))
        (folder / f"{index:05}.png").write_bytes(png.tobytes())


def _write_video(path: Path, frames: Iterable[Image], like: Clip) -> None:
    rest = iter(frames)
    first = next(rest)
    original = open_media(like.video) if like.video else nullcontext()
    with original as source, av.open(str(path), "w") as output:
        picture = source.streams.video[0] if source else None
        rate = (picture and (picture.guessed_rate or picture.average_rate)) or STILLS_RATE
        clock, durations = _timing(like, rate)
        stream = _add_picture(output, first, picture, rate, clock)
        sound = source and Sound(source, output)

        def encode(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = durations[packet.pts or 0]
                output.mux(packet)

        for timestamp, pixels in zip(durations, chain([first], rest), strict=True):
            if sound:
                sound.write_until(timestamp * clock)
            frame = _to_yuv(pixels, stream)
            frame.pts, frame.time_base = timestamp, clock
            encode(frame)
        encode(None)
        if sound:
            sound.write_until(math.inf)


def _timing(like: Clip, rate: Fraction) -> tuple[Fraction, dict[int, int]]:
    """The unit of time, and each frame's duration by its timestamp: the source's, if it has any."""
    known = [timestamp for timestamp in like.timestamps if timestamp is not None]
    if like.video and like.clock and len(known) == len(like.frames) and known == sorted(set(known)):
        end = known[-1] + (like.last_duration or max(round(1 / rate / like.clock), 1))
        return like.clock, {start: stop - start for start, stop in pairwise([*known, end])}
    return 1 / rate, dict.fromkeys(range(len(like.frames)), 1)


def _add_picture(
    output: OutputContainer,
    first: Image,
    original: av.VideoStream | None,
    rate: Fraction,
    clock: Fraction,
) -> av.VideoStream:
    stream = output.add_stream("libx264", rate, {"crf": "14", "preset": "veryfast"})
    stream.width, stream.height = width, height = size_of(first)
    chroma = "444" if width % 2 or height % 2 else "420"
    stream.pix_fmt = f"yuv{chroma}p" + ("10le" if first.itemsize > 1 else "")
    codec = stream.codec_context
    stream.time_base = codec.time_base = clock
    codec.colorspace = codec.color_primaries = codec.color_trc = BT709
    codec.color_range = ColorRange.MPEG
    if original and original.format and original.format.name.startswith("yuv"):
        for tag in ("colorspace", "color_primaries", "color_trc", "color_range"):
            setattr(codec, tag, getattr(original.codec_context, tag))
    if original and original.sample_aspect_ratio:
        turned = original.width != width
        codec.sample_aspect_ratio = original.sample_aspect_ratio ** (-1 if turned else 1)
    return stream


def _to_yuv(pixels: Image, stream: av.VideoStream) -> av.VideoFrame:
    layout = "rgb48le" if pixels.itemsize > 1 else "rgb24"
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels[..., :3]), format=layout)
    codec = stream.codec_context
    return frame.reformat(
        format=stream.pix_fmt,
        dst_colorspace=MATRICES.get(codec.colorspace, Colorspace.ITU601),
        dst_color_range=codec.color_range or ColorRange.MPEG,
        interpolation=ACCURATE | Interpolation.FULL_CHR_H_INP,
    )
