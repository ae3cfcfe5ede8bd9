"""A video file, a folder of images or one image, as footage or as masks."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import av
from av.video.frame import PictureType

from ..errors import GenEraserError
from ..progress import Progress, unwatched, watched
from .decode import decode, is_seekable, name_of, open_video, stated_count, to_picture, to_rgb
from .footage import Clip, Cursor, Footage, Media, Playback, Trim, check_limits
from .images import Mask
from .picture import Picture

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"}
COLOUR_TAGS = "colorspace", "color_primaries", "color_trc", "color_range"
# A cursor decodes its way across fewer frames than this, and leaps to a key frame across more.
LEAP = 200


def open_footage(
    path: Path, progress: Progress = unwatched, rate: Fraction = Playback.rate
) -> Footage:
    """It is read through once, so that damage shows early. `rate` is for images."""
    return (
        Stills(_stills(path), rate, progress) if _is_stills(path) else Video(path, None, progress)
    )


def read_clip(path: Path) -> Clip:
    """All of it, in memory."""
    footage = open_footage(path)
    picture = footage.cursor()
    return Clip([picture(index).pixels() for index in range(footage.count)], footage.playback)


def stream_masks(media: Media, trim: Trim | None = None) -> Iterator[Mask]:
    """A missing file is an error at once; the rest is read as it is asked for."""
    files = _stills(media) if isinstance(media, Path) and _is_stills(media) else [media]
    return (to_picture(frame).bright() for file in files for frame in _frames(file, trim))


def read_masks(path: Path) -> list[Mask]:
    return list(stream_masks(path))


class Video(Footage):
    def __init__(self, media: Media, trim: Trim | None, progress: Progress = unwatched) -> None:
        self._media, self._trim, name = media, trim, name_of(media)
        with open_video(media) as stream:
            expected, codec = stated_count(stream), stream.codec_context
            seekable = is_seekable(stream)
            rate = stream.guessed_rate or stream.average_rate or Playback.rate
            if trim and trim.end:
                expected = min(expected, round((trim.end - trim.start) * rate) + 1)
            check_limits(name, expected, (stream.width, stream.height))
            tags = {tag: getattr(codec, tag) for tag in COLOUR_TAGS if _is_yuv(stream)}
            aspect, timecode = stream.sample_aspect_ratio, stream.metadata.get("timecode")

        stamps: list[int | None] = []
        keys, first = [], None
        for frame in watched(_frames(media, trim), progress, "reading", expected):
            first = first or frame
            if _form(frame) != _form(first):
                raise _differ(name, (_form(first), _form(frame)))
            if frame.key_frame and frame.pict_type == PictureType.I:
                keys.append(len(stamps))
            stamps.append(frame.pts)
            check_limits(name, len(stamps), (frame.width, frame.height))
        if first is None:
            raise GenEraserError(f"{name} has no frames in the part that was trimmed out of it.")

        self.count, self.size = len(stamps), to_picture(first).size
        if aspect:
            tags["sample_aspect_ratio"] = aspect if self.size[0] == first.width else 1 / aspect
        self._stamps = [stamp for stamp in stamps if stamp is not None]
        ordered = len(self._stamps) == self.count and all(a < b for a, b in pairwise(self._stamps))
        self._keys, self._clock = (
            keys if ordered and seekable else [],
            Fraction(frame.time_base or 1),
        )
        self.playback = Playback(rate, tags=tags, timecode=timecode, sound=media, trim=trim)
        if ordered:
            self.playback = _timed(self.playback, self._stamps, frame)

    def cursor(self) -> Cursor:
        frames, position = _frames(self._media, self._trim), 0

        def picture(index: int) -> Picture:
            nonlocal frames, position
            passed = bisect_right(self._keys, index)
            if passed and self._keys[passed - 1] > position + LEAP:
                position = self._keys[passed - 1]
                frames = _frames(self._media, Trim(self._stamps[position] * self._clock))
            frame, position = next(islice(frames, index - position, None), None), index + 1
            if frame is None:
                raise GenEraserError(f"{name_of(self._media)} changed while it was being read.")
            return to_picture(frame)

        return picture


class Stills(Footage):
    def __init__(self, files: Sequence[Path], rate: Fraction, progress: Progress) -> None:
        name = files[0].parent if len(files) > 1 else files[0]
        check_limits(name, len(files), (1, 1))
        self._files, self._alpha, forms = files, False, set()
        for file in watched(files, progress, "reading", len(files)):
            (frame,) = islice(decode(file), 1)
            picture = to_rgb(frame)
            self._alpha |= picture.has_alpha
            forms.add((*picture.size, picture.bits))
            if len(forms) > 1:
                raise _differ(name, forms)
        self.count, self.size, self.playback = len(files), picture.size, Playback(rate)

    def cursor(self) -> Cursor:
        return lambda index: to_rgb(next(decode(self._files[index])), self._alpha)


def _frames(media: Media, trim: Trim | None) -> Iterator[av.VideoFrame]:
    """As ComfyUI trims: by timestamp, with both ends rounded down to the file's clock."""
    for frame in decode(media, trim.start if trim else None):
        if trim and frame.pts is not None and frame.time_base:
            if trim.end and frame.pts >= int(trim.end / frame.time_base):
                return
            if frame.pts < int(trim.start / frame.time_base):
                continue
        yield frame


def _timed(playback: Playback, stamps: Sequence[int], last: av.VideoFrame) -> Playback:
    """With the frames' own times. A trimmed clip starts at zero, and so does its sound."""
    clock = last.time_base
    assert clock
    times = [*stamps, stamps[-1] + (last.duration or max(round(1 / playback.rate / clock), 1))]
    if playback.trim:
        playback = replace(playback, trim=Trim(times[0] * clock, times[-1] * clock), timecode=None)
        times = [time - times[0] for time in times]
    return replace(playback, clock=clock, times=times)


def _is_yuv(stream: av.VideoStream) -> bool:
    return bool(stream.format and stream.format.name.startswith("yuv"))


def _form(frame: av.VideoFrame) -> tuple[int, int, int]:
    return frame.width, frame.height, frame.format.components[0].bits


def _differ(name: object, forms: Iterable[Any]) -> GenEraserError:
    listed = ", ".join("{}x{} in {} bits".format(*form) for form in sorted(forms))
    return GenEraserError(f"The frames of {name} differ ({listed}). Save them all alike.")


def _is_stills(path: Path) -> bool:
    if not path.exists():
        raise GenEraserError(f"{path} does not exist. Check the path.")
    return path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES


def _stills(path: Path) -> list[Path]:
    """In natural order, so that frame 10 follows frame 9."""
    if not path.is_dir():
        return [path]
    files = [f for f in path.iterdir() if f.suffix.lower() in IMAGE_SUFFIXES and f.name[0] != "."]
    if not files:
        raise GenEraserError(f"{path} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}).")
    return sorted(files, key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(20), f.name.casefold()))
