"""From a file's bytes to upright pictures."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from ..errors import GenEraserError
from ..threads import WORKERS
from .footage import Media, check_limits
from .images import Image
from .picture import Picture, Rgb, rgb_layout
from .yuv import ACCURATE, PLANAR, Yuv

# In seconds: containers state their length only roughly.
LENGTH_SLACK = 0.25


def name_of(media: Media) -> str:
    return "The video" if isinstance(media, BytesIO) else str(media)


@contextmanager
def open_media(media: Media) -> Iterator[InputContainer]:
    """Through an open file, because FFmpeg reads patterns and protocols into a name."""
    opened = BytesIO(media.getvalue()) if isinstance(media, BytesIO) else media.open("rb")
    # A playlist names other files and addresses. With no protocol allowed, none is opened.
    options = {"protocol_whitelist": "none"}
    with (
        opened as file,
        av.open(file, "r", container_options=options, metadata_errors="replace") as container,
    ):
        yield container


@contextmanager
def open_video(media: Media) -> Iterator[av.VideoStream]:
    """Its first picture stream. Whatever FFmpeg cannot read becomes a message."""
    if isinstance(media, Path) and not media.stat().st_size:
        raise GenEraserError(f"{media} is empty. Copy or export it again.")
    try:
        with open_media(media) as container:
            if not container.streams.video:
                raise GenEraserError(
                    f"{name_of(media)} has no picture. Choose a video or an image."
                )
            if container.streams.video[0].codec_context is None:
                raise GenEraserError(
                    f"{name_of(media)} is in an unknown codec. Export it as H.264 or PNG."
                )
            yield container.streams.video[0]
    except av.FFmpegError as error:
        raise GenEraserError(
            f"{name_of(media)} cannot be read as a video or an image ({error.strerror}). "
            "If it was cut short, copy it again; otherwise export it as H.264 or PNG."
        ) from error


def stated_count(stream: av.VideoStream) -> int:
    """What the header says, which may be wrong."""
    assert isinstance(stream.container, InputContainer)
    seconds = (stream.container.duration or 0) / av.time_base
    return stream.frames or round(seconds * (stream.average_rate or 0)) or 1


def is_seekable(stream: av.VideoStream) -> bool:
    """Other containers have no index, and a seek may land too late."""
    return stream.container.format.name.startswith(("mov", "matroska"))


def decode(media: Media, start: Fraction | None = None) -> Iterator[av.VideoFrame]:
    """Every frame, or those from a key frame that lies no later than `start` seconds."""
    with open_video(media) as stream:
        container, name, expected = stream.container, name_of(media), stated_count(stream)
        assert isinstance(container, InputContainer)
        check_limits(name, 1, (stream.width, stream.height))
        decoder, sought = _decoder(stream), bool(start) and is_seekable(stream)
        if sought and start and stream.time_base:
            container.seek(int(start / stream.time_base), stream=stream)
        # An MP4 lists its packets. A Matroska file, or what is left after a seek, has its length.
        unread, end, damaged, frames = 0 if sought else len(stream.index_entries), 0.0, False, 0
        for packet in container.demux():
            if packet.size:
                stop = (packet.pts or 0) + (packet.duration or 0)
                end = max(end, float(stop * packet.time_base))
            if packet.stream.index == stream.index:
                if packet.size:
                    unread, damaged = unread - 1, packet.is_corrupt
                for frame in decoder.decode(packet):
                    frames += 1
                    frame.time_base = packet.time_base
                    yield frame
        seconds = (container.duration or 0) / av.time_base
        ends_early = (
            sought or "matroska" in container.format.name
        ) and end < seconds - LENGTH_SLACK
        if unread > 0 or damaged or ends_early or not frames:
            raise GenEraserError(
                f"{name} is cut short: only {frames} of its {expected} frames can be read. "
                "Copy or export it again."
            )


def to_picture(frame: av.VideoFrame) -> Picture:
    """In its own planes, if they can be turned upright as they are."""
    if PLANAR.fullmatch(frame.format.name):
        if not frame.side_data.get("DISPLAYMATRIX"):
            return Yuv.of(frame)
        if frame.width % 2 or frame.height % 2 or "422" in frame.format.name:
            full = frame.format.name.replace("420", "444").replace("422", "444")
            picture = Yuv.of(frame.reformat(format=full, interpolation=ACCURATE))
        else:
            picture = Yuv.of(frame)
        return replace(picture, planes=[_upright(plane, frame) for plane in picture.planes])
    return to_rgb(frame)


def to_rgb(frame: av.VideoFrame, alpha: bool = False) -> Rgb:
    """It has an alpha channel if the frame has one, or if asked."""
    layout = rgb_layout(frame.format.components[0].bits > 8, alpha or _has_alpha(frame))
    return Rgb(_upright(frame.to_ndarray(format=layout, interpolation=ACCURATE), frame))


def _decoder(stream: av.VideoStream) -> Any:
    """FFmpeg's own decoders ignore a WebM's transparency."""
    decoder: Any = stream.codec_context
    library = {"vp8": "libvpx", "vp9": "libvpx-vp9"}.get(decoder.name)
    if library and "alpha_mode" in map(str.lower, stream.metadata):
        decoder = av.CodecContext.create(library, "r")
    decoder.thread_count = WORKERS
    return decoder


def _has_alpha(frame: av.VideoFrame) -> bool:
    if frame.format.has_palette:
        return bool((frame.to_ndarray(format="rgba")[..., 3] < 255).any())
    return any(component.is_alpha for component in frame.format.components)


def _upright(pixels: Image, frame: av.VideoFrame) -> Image:
    if display := frame.side_data.get("DISPLAYMATRIX"):
        # It moves (x, y) to (ax + cy, bx + dy): quarter turns, and the mirroring of a selfie.
        a, b, _, c, d = np.frombuffer(bytes(display), np.int32)[:5]
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.ascontiguousarray(pixels)
