"""Carries a video's sound into a new file."""

import logging
from collections.abc import Iterator
from fractions import Fraction
from io import BytesIO
from typing import Any

import av
from av.container import InputContainer, OutputContainer

from .footage import Trim

BITS_PER_CHANNEL = 128_000
log = logging.getLogger(__name__)


class Sound:
    """Each track is copied, or encoded as AAC if the container does not take its codec."""

    def __init__(self, source: InputContainer, output: OutputContainer, trim: Trim | None) -> None:
        self._output, self._trim = output, trim
        self._tracks: dict[int, tuple[av.AudioStream, bool]] = {}
        for track in source.streams.audio:
            if track.codec_context is None:
                log.warning("Sound track %d is in an unknown codec and is left out.", track.index)
                continue
            copied = _can_copy(track, output.format.name)
            if copied:
                new = output.add_stream_from_template(track)
            else:
                new = output.add_stream("aac", 48000, layout=f"{track.channels}c")
                new.bit_rate = BITS_PER_CHANNEL * track.channels
            new.metadata.update(track.metadata)
            new.disposition = track.disposition
            self._tracks[track.index] = new, copied
        self._packets = self._read(source)

    def write_until(self, time: Fraction | float) -> None:
        """In step with the picture, so that the file plays as it downloads."""
        for packet in self._packets:
            start, end = _span(packet)
            # Matroska cannot hide sound that an edit has trimmed off the start.
            if end > 0 or self._output.format.name != "matroska":
                self._output.mux(packet)
            if start >= time:
                return

    def _read(self, source: InputContainer) -> Iterator[Any]:
        tracks = [source.streams[index] for index in self._tracks]
        for packet in filter(self._fit, source.demux(*tracks)) if tracks else ():
            new, copied = self._tracks[packet.stream.index]
            if not copied:
                for frame in packet.decode():
                    assert isinstance(frame, av.AudioFrame)
                    yield from new.encode(frame)
            elif packet.size:
                packet.stream = new
                yield packet
        for new, copied in self._tracks.values():
            yield from () if copied else new.encode()

    def _fit(self, packet: Any) -> bool:
        """Whether a packet belongs to the trimmed clip. If so, it is moved to that clip's time."""
        if not (self._trim and packet.size and packet.pts is not None):
            return True
        start, end = _span(packet)
        shift = round(self._trim.start / packet.time_base)
        packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
        # A decoder needs the packet before the first one that is heard.
        return 2 * end - start > self._trim.start and start < (self._trim.end or end)


def waveform_file(waveform: Any, rate: int, lossless: bool) -> BytesIO:
    """Float samples, [channel, sample], as a file to take sound from."""
    file, layout = BytesIO(), av.AudioLayout(f"{len(waveform)}c")
    with av.open(file, "w", format="mov") as container:
        codec, new_rate = ("pcm_s24le", rate) if lossless else ("aac", 48000)
        track: Any = container.add_stream(codec, new_rate, layout=layout.name)
        track.bit_rate = BITS_PER_CHANNEL * len(waveform)
        frame = av.AudioFrame.from_ndarray(waveform, "fltp", layout.name)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*track.encode(frame), *track.encode()])
    return file


def _span(packet: Any) -> tuple[Fraction, Fraction]:
    start = (packet.pts or 0) * packet.time_base
    return start, start + (packet.duration or 1) * packet.time_base


def _can_copy(track: av.AudioStream, container: str) -> bool:
    try:
        with av.open(BytesIO(), "w", format=container) as trial:
            trial.add_stream_from_template(track)
            trial.start_encoding()
    except (ValueError, av.FFmpegError):
        return False
    return True
