"""Writes frames as H.264 with the source's timing, colour tags and sound, or as PNG files."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from fractions import Fraction
from io import BytesIO
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.reformatter import ColorRange, Colorspace, Interpolation

from ..errors import GenEraserError
from .images import Image, size_of
from .read import ACCURATE, Clip, open_media

CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
STILLS_RATE = Fraction(24)
# FFmpeg's code for BT.709's matrix, primaries and transfer alike.
BT709 = 1
# From a stream's tag to the converter's matrix. An untagged stream was read as BT.601.
MATRICES = {BT709: Colorspace.ITU709, 7: Colorspace.SMPTE240M, 9: Colorspace.BT2020}


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Finds what would stop `write_clip`, or lose data, before the long work."""
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise GenEraserError(f"Two outputs are both named {outputs[0]}. Give each its own name.")
    for path in outputs:
        if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
            raise GenEraserError(
                f"{path} is one of the inputs. Choose another name for the output."
            )
        if path.suffix and path.suffix.lower() not in CONTAINERS:
            raise GenEraserError(
                f"Cannot write {path}. End the name in {', '.join(CONTAINERS)}, or give it no "
                "extension for a folder of PNG frames."
            )
        if path.is_file() or (path.is_dir() and (path.suffix or any(path.iterdir()))):
            raise GenEraserError(f"{path} already exists. Remove it, or choose another name.")


def check_sound(clip: Clip, path: Path) -> None:
    """Sound is copied, never encoded again, and not every container takes every codec."""
    if not (clip.video and path.suffix):
        return
    kind = CONTAINERS[path.suffix.lower()]
    with open_media(clip.video) as source, av.open(BytesIO(), "w", format=kind) as trial:
        try:
            for stream in source.streams.audio:
                trial.add_stream_from_template(stream)
        except ValueError as error:
            raise GenEraserError(
                f"{path} cannot hold the source's sound ({error}). End the name in .mkv."
            ) from error


def write_clip(path: Path, frames: Iterable[Image], like: Clip) -> None:
    """Under a temporary name first, so that `path` is either whole or as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".generaser-", dir=path.parent) as folder:
        partial = Path(folder).resolve() / ("partial" + path.suffix)
        if path.suffix:
            _write_video(partial, frames, like)
        else:
            _write_stills(partial, frames)
            if path.exists():
                path.rmdir()
        partial.replace(path)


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
        stream, clock, timestamps = _add_picture(output, first, source, like)
        if source:
            _copy_sound(source, output)
        for timestamp, pixels in zip(timestamps, chain([first], rest), strict=True):
            frame = _to_yuv(pixels, stream)
            frame.pts, frame.time_base = timestamp, clock
            output.mux(stream.encode(frame))
        output.mux(stream.encode())


def _add_picture(
    output: OutputContainer, first: Image, source: InputContainer | None, like: Clip
) -> tuple[av.VideoStream, Fraction, list[int]]:
    """The stream, the unit of its timestamps, and the timestamps."""
    original = source.streams.video[0] if source else None
    rate = (original and (original.guessed_rate or original.average_rate)) or STILLS_RATE
    clock, timestamps = 1 / rate, list(range(len(like.frames)))
    known = [timestamp for timestamp in like.timestamps if timestamp is not None]
    if (
        original
        and original.time_base
        and known == sorted(set(known))
        and len(known) == len(timestamps)
    ):
        clock, timestamps = original.time_base, known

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
    return stream, clock, timestamps


def _copy_sound(source: InputContainer, output: OutputContainer) -> None:
    copies = {sound.index: output.add_stream_from_template(sound) for sound in source.streams.audio}
    for packet in source.demux(*source.streams.audio) if copies else ():
        if packet.size:
            packet.stream = copies[packet.stream.index]
            output.mux(packet)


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
