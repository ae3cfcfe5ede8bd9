"""Small clips with known answers."""

from fractions import Fraction
from typing import NamedTuple

import av
import cv2
import numpy as np
import skimage.data

COLOUR = (200, 60, 40)
TIMESTAMPS = [0, 1001, 2002, 4004, 5005, 7007]


class Walk(NamedTuple):
    source: list
    clean: list
    masks: list
    shadows: list


def walk(frames=17, size=(192, 112), pan=1, speed=6):
    """A red box and its shadow cross a photo under a panning camera; a blue box walks above."""
    width, height = size
    photo = cv2.resize(skimage.data.immunohistochemistry(), (width + pan * frames + 64, height))
    clip = Walk([], [], [], [])
    for t in range(frames):
        clean = photo[:, pan * t : pan * t + width].copy()
        clean[4:20, 150 - 3 * t : 162 - 3 * t] = (30, 40, 200)
        mask, shadow = np.zeros((2, height, width), bool)
        left = 20 + speed * t
        mask[40:80, left : left + 14] = True
        for row in range(80, min(98, height)):
            shadow[row, left + row - 80 : left + row - 64] = True
        source = clean.copy()
        source[shadow] //= 2
        source[mask] = (200, 30, 30)
        for part, frame in zip(clip, (source, clean, mask, shadow), strict=True):
            part.append(frame)
    return clip


def psnr(frames, truth, where):
    error = np.stack(frames).astype(float) - np.stack(truth)
    return 10 * np.log10(255**2 / np.mean(error[np.stack(where)] ** 2))


def film(path, layout="yuv420p", tag=1, full_range=False, rotation=0, sound="aac", options=None):
    """Six flat frames at a variable rate."""
    with av.open(str(path), "w", options=options) as file:
        video = file.add_stream("libx264", Fraction(24000, 1001), {"crf": "0"})
        video.width, video.height, video.pix_fmt = 64, 48, layout
        codec = video.codec_context
        codec.colorspace = codec.color_primaries = codec.color_trc = tag
        codec.color_range = 2 if full_range else 1
        codec.time_base = Fraction(1, 24000)
        video.set_display_rotation(rotation)
        audio = file.add_stream(sound, 48000, layout="mono")
        for timestamp in TIMESTAMPS:
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), COLOUR, np.uint8)).reformat(
                format=layout,
                dst_colorspace={1: 1, 2: 5, 6: 5, 9: 9}[tag],
                dst_color_range=codec.color_range,
            )
            frame.pts, frame.time_base = timestamp, codec.time_base
            file.mux(video.encode(frame))
        tone = av.AudioFrame.from_ndarray(
            np.sin(np.arange(14400, dtype="f") / 9)[None], "flt", "mono"
        )
        tone.sample_rate, tone.pts = 48000, 0
        file.mux([*video.encode(), *audio.encode(tone), *audio.encode()])
    return path


class Facts(NamedTuple):
    tags: tuple
    layout: str
    times: list
    sound: list


def facts(path):
    with av.open(str(path)) as file:
        codec = file.streams.video[0].codec_context
        tags = codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range
        times = [frame.pts * frame.time_base for frame in file.decode(video=0)]
    with av.open(str(path)) as file:
        return Facts(tags, codec.pix_fmt, times, [bytes(packet) for packet in file.demux(audio=0)])
