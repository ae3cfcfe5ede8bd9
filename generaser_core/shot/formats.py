"""The formats that video is written in, and what each makes of a picture."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .picture import Picture
from .yuv import Yuv

Format = Literal["h264", "prores", "ffv1", "png"]


class Encoding(NamedTuple):
    """FFmpeg's names for an encoder, its pixel format and its options."""

    encoder: str
    layout: str
    options: Mapping[str, str]
    # Whether the stream can say that its levels are full range.
    full_range: bool = True


@dataclass(frozen=True)
class Codec:
    """`suffixes` are the containers that take it; the first keeps the most."""

    title: str
    suffixes: tuple[str, ...]
    keeps_alpha: bool = True


CODECS: dict[Format, Codec] = {
    "h264": Codec("H.264", (".mp4", ".mov", ".mkv"), keeps_alpha=False),
    "prores": Codec("ProRes", (".mov", ".mkv")),
    "ffv1": Codec("FFV1", (".mp4", ".mkv")),
    "png": Codec("PNG frames", ("",)),
}


def encoding(format: Format, picture: Picture) -> Encoding:
    return {"h264": _h264, "prores": _prores, "ffv1": _ffv1}[format](picture)


def matte_encoding(picture: Picture) -> Encoding:
    """Lossless H.264, which every container takes."""
    return Encoding("libx264", f"yuv{_chroma(picture)}p", {"qp": "0", "preset": "ultrafast"})


def _h264(picture: Picture) -> Encoding:
    layout = f"yuv{_chroma(picture)}p" + ("10le" if picture.bits > 8 else "")
    return Encoding("libx264", layout, {"crf": "14", "preset": "veryfast"})


def _prores(picture: Picture) -> Encoding:
    """422 HQ, or 4444 for what that would lose."""
    odd = picture.size[0] % 2
    halved = isinstance(picture, Yuv) and "444" not in picture.layout and not odd
    if halved and not picture.has_alpha:
        return Encoding("prores_aw", "yuv422p10le", {"profile": "3"}, full_range=False)
    layout = "yuva444p10le" if picture.has_alpha else "yuv444p10le"
    # The faster encoder takes even widths only.
    return Encoding("prores_ks" if odd else "prores_aw", layout, {"profile": "4"}, full_range=False)


def _ffv1(picture: Picture) -> Encoding:
    rgb = (("bgr0", "bgra"), ("rgb48le", "rgba64le"))[picture.bits > 8][picture.has_alpha]
    return Encoding("ffv1", picture.layout if isinstance(picture, Yuv) else rgb, {"level": "3"})


def _chroma(picture: Picture) -> str:
    return "444" if picture.size[0] % 2 or picture.size[1] % 2 else "420"
