"""Writes pictures as video with the source's timing, colour tags and sound, or as PNG files."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, Interpolation

from .decode import open_media
from .footage import Footage, Playback
from .formats import CODECS, Encoding, encoding, matte_encoding
from .images import Image, Size
from .outputs import Output, staged
from .picture import Patch, Picture, Rgb
from .sound import Sound
from .yuv import ACCURATE, Yuv

# Takes each picture in turn, with the patches that go on it.
Writer = Callable[[Picture, Sequence[Patch]], None]

# FFmpeg's code for BT.709's matrix, primaries and transfer alike.
BT709 = 1
RGB_TAGS = dict.fromkeys(("colorspace", "color_primaries", "color_trc"), BT709)
log = logging.getLogger(__name__)


def write_clip(path: Path, frames: Iterable[Image], like: Footage) -> None:
    """RGB or RGBA frames, as H.264 or as PNG files."""
    with writing([Output.named(path)], like) as write:
        for frame in frames:
            write(Rgb(frame), ())


@contextmanager
def writing(outputs: Sequence[Output], like: Footage) -> Iterator[Writer]:
    """To all the outputs at once. They appear when the block ends, unless it fails."""
    with staged(outputs) as partials, ExitStack() as stack:
        writers = [
            _stills(output) if output.format == "png" else stack.enter_context(_video(output, like))
            for output in partials
        ]

        def write(picture: Picture, patches: Sequence[Patch]) -> None:
            for writer in writers:
                writer(picture, patches)

        yield write


def _levels(size: Size, patches: Sequence[Patch]) -> Image:
    """The matte in 8 bits, rounded up, so that 0 still means untouched."""
    levels = np.zeros(size[::-1], np.uint8)
    for patch in patches:
        levels[patch.box.slices] = np.ceil(patch.matte * 255 - 1e-4).clip(patch.matte > 0, 255)
    return levels


def _stills(output: Output) -> Writer:
    output.path.mkdir()
    numbers = count()

    def write(picture: Picture, patches: Sequence[Patch]) -> None:
        if output.matte:
            pixels = cv2.cvtColor(_levels(picture.size, patches), cv2.COLOR_GRAY2BGR)
        else:
            order = cv2.COLOR_RGBA2BGRA if picture.has_alpha else cv2.COLOR_RGB2BGR
            pixels = cv2.cvtColor(Rgb(picture.pixels()).pasted(patches).array, order)
        (output.path / f"{next(numbers):05}.png").write_bytes(cv2.imencode(".png", pixels)[1].data)

    return write


@contextmanager
def _video(output: Output, like: Footage) -> Iterator[Writer]:
    with ExitStack() as stack:
        # Unless told to, MP4 leaves the colour tags out when any of them is unknown.
        container = av.open(str(output.path), "w", container_options={"movflags": "+write_colr"})
        # After a failure, closing fails again, and would hide the cause.
        stack.enter_context(_closing(container))
        sound = None if output.matte else like.playback.sound
        film = Film(
            output, container, like, stack.enter_context(open_media(sound)) if sound else None
        )
        yield film.write
        film.finish()


@contextmanager
def _closing(container: OutputContainer) -> Iterator[None]:
    try:
        yield
        container.close()
    finally:
        with suppress(av.FFmpegError):
            container.close()


class Film:
    """One video file. Its streams are set up at the first picture, which decides their format."""

    def __init__(
        self, output: Output, container: OutputContainer, like: Footage, sound: Any
    ) -> None:
        self._output, self._container, self._playback = output, container, like.playback
        self._clock = like.playback.clock or 1 / like.playback.rate
        times = like.playback.times or range(like.count + 1)
        self._durations = {start: end - start for start, end in pairwise(times)}
        self._times, self._source = iter(times), sound
        self._stream: Any = None
        self._sound: Sound | None = None

    def write(self, picture: Picture, patches: Sequence[Patch]) -> None:
        picture = self._matte(picture, patches) if self._output.matte else picture.pasted(patches)
        if self._stream is None:
            self._start(picture)
        frame = self._convert(picture)
        frame.pts, frame.time_base = next(self._times), self._clock
        if self._sound:
            self._sound.write_until(frame.pts * self._clock)
        self._encode(frame)

    def finish(self) -> None:
        self._encode(None)
        if self._sound:
            self._sound.write_until(math.inf)

    def _matte(self, picture: Picture, patches: Sequence[Patch]) -> Picture:
        layout, luma = matte_encoding(picture).layout, _levels(picture.size, patches)
        grey = np.full_like(luma[::2, ::2] if "420" in layout else luma, 128)
        return Yuv([luma, grey, grey], layout, BT709, ColorRange.JPEG)

    def _start(self, picture: Picture) -> None:
        output, playback = self._output, self._playback
        chosen = matte_encoding(picture) if output.matte else encoding(output.format, picture)
        if picture.has_alpha and not CODECS[output.format].keeps_alpha:
            log.warning("H.264 has no alpha channel. To keep it, choose ProRes, FFV1 or PNG.")
        stream: Any = self._container.add_stream(chosen.encoder, playback.rate)
        self._stream = stream
        stream.options = dict(chosen.options)
        stream.width, stream.height, stream.pix_fmt = *picture.size, chosen.layout
        stream.time_base = stream.codec_context.time_base = self._clock
        for tag, value in _tags(playback, picture, chosen, output.matte).items():
            setattr(stream.codec_context, tag, value)
        if max(self._durations.values()) > 1.5 * min(self._durations.values()):
            # With frames out of order, MP4 loses how long the last one is held.
            stream.codec_context.max_b_frames = 0
        if playback.timecode and not output.matte:
            stream.metadata["timecode"] = playback.timecode
        if self._source:
            self._sound = Sound(self._source, self._container, playback.trim)

    def _convert(self, picture: Picture) -> av.VideoFrame:
        codec, frame = self._stream.codec_context, picture.to_av()
        if not codec.pix_fmt.startswith("yuv"):
            return frame.reformat(format=codec.pix_fmt)
        return frame.reformat(
            format=codec.pix_fmt,
            dst_colorspace=None if isinstance(picture, Yuv) else _matrix(codec.colorspace),
            src_color_range=frame.color_range,
            dst_color_range=codec.color_range or ColorRange.MPEG,
            interpolation=ACCURATE | Interpolation.FULL_CHR_H_INP,
        )

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._durations[packet.pts or 0]
            self._container.mux(packet)


def _tags(playback: Playback, picture: Picture, chosen: Encoding, matte: bool) -> dict[str, Any]:
    """The source's. What had none, being RGB, becomes BT.709 if it is converted."""
    tags = RGB_TAGS | {"color_range": ColorRange.MPEG} | dict(playback.tags)
    if matte:
        return tags | RGB_TAGS | {"color_range": ColorRange.JPEG}
    if not chosen.layout.startswith("yuv"):
        return tags | {"colorspace": 0, "color_range": ColorRange.JPEG}
    if isinstance(picture, Yuv):
        # Where frames and container disagree, the frames are what was decoded.
        tags["colorspace"] = picture.colorspace
        if picture.color_range == ColorRange.JPEG:
            tags["color_range"] = ColorRange.JPEG
    return tags if chosen.full_range else tags | {"color_range": ColorRange.MPEG}


def _matrix(tag: int) -> Colorspace:
    """From a stream's tag to the converter's matrix. An untagged stream was read as BT.601."""
    matrices = {BT709: Colorspace.ITU709, 7: Colorspace.SMPTE240M, 9: Colorspace.BT2020}
    return matrices.get(tag, Colorspace.ITU601)
