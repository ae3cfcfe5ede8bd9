from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from generaser_core.errors import GenEraserError
from generaser_core.shot.footage import Clip
from generaser_core.shot.outputs import Output, check_outputs
from generaser_core.shot.read import read_clip, read_masks
from generaser_core.shot.write import write_clip

COLOUR = (200, 60, 40)
TIMESTAMPS = [0, 1001, 2002, 4004, 5005, 7007]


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
                dst_colorspace={1: 1, 6: 5, 9: 9}[tag],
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


def facts(path):
    with av.open(str(path)) as file:
        codec = file.streams.video[0].codec_context
        tags = codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range
        times = [frame.pts * frame.time_base for frame in file.decode(video=0)]
    with av.open(str(path)) as file:
        return tags, codec.pix_fmt, times, [bytes(packet) for packet in file.demux(audio=0)]


@pytest.mark.parametrize(
    "kind", [{}, {"tag": 6}, {"full_range": True}, {"layout": "yuv420p10le", "tag": 9}]
)
def test_a_video_keeps_its_colours_tags_depth_timestamps_and_sound(tmp_path, kind):
    clip = read_clip(film(tmp_path / "in 100%d é.mp4", **kind))
    write_clip(tmp_path / "out.mp4", clip.frames, clip)
    assert facts(tmp_path / "out.mp4") == facts(tmp_path / "in 100%d é.mp4")
    for frame in (clip.frames[0], read_clip(tmp_path / "out.mp4").frames[0]):
        assert frame[24, 32] / np.iinfo(frame.dtype).max * 255 == pytest.approx(COLOUR, abs=2)


def test_a_rotated_video_is_read_upright(tmp_path):
    assert read_clip(film(tmp_path / "in.mp4", rotation=90)).frames[0].shape == (64, 48, 3)


def test_an_odd_size_is_kept(tmp_path):
    clip = Clip([np.full((107, 187, 3), COLOUR, np.uint8)] * 2)
    write_clip(tmp_path / "out.mov", clip.frames, clip)
    assert np.allclose(read_clip(tmp_path / "out.mov").frames, clip.frames, atol=2)


@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (4, np.uint8), (3, np.uint16)])
def test_png_frames_are_exact(tmp_path, channels, dtype):
    noise = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=(3, 21, 35, channels))
    clip = Clip(list(noise.astype(dtype)))
    write_clip(tmp_path / "out", clip.frames, clip)
    assert np.array_equal(read_clip(tmp_path / "out").frames, clip.frames)


def test_a_folder_is_read_in_natural_order_without_its_clutter(tmp_path):
    for number in (10, 9, 100):
        cv2.imwrite(str(tmp_path / f"f{number}.PNG"), np.full((4, 4), number, np.uint8))
    (tmp_path / "._f9.PNG").write_text("a Mac's")
    (tmp_path / "Thumbs.db").write_text("a PC's")
    assert [frame[0, 0, 0] for frame in read_clip(tmp_path).frames] == [9, 10, 100]


def test_a_mask_may_be_coloured_or_on_a_transparent_ground(tmp_path):
    pixels = np.array([[(0, 0, 128, 255), (255, 255, 255, 0), (60, 60, 60, 255)]], np.uint8)
    cv2.imwrite(str(tmp_path / "mask.png"), pixels)
    assert read_masks(tmp_path / "mask.png")[0].tolist() == [[True, False, False]]


@pytest.mark.parametrize("options", [None, {"movflags": "faststart"}])
def test_a_truncated_video_is_named(tmp_path, options):
    path = film(tmp_path / "in.mp4", options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(GenEraserError, match=r"in\.mp4.*cut short"):
        read_clip(path)


@pytest.mark.parametrize(("sound", "name"), [("pcm_u8", "out.mp4"), ("flac", "out.mov")])
def test_sound_that_the_container_cannot_hold_is_encoded(tmp_path, sound, name):
    clip = read_clip(film(tmp_path / "in.mkv", sound=sound))
    write_clip(tmp_path / name, clip.frames, clip)
    with av.open(str(tmp_path / name)) as file:
        samples = np.hstack([frame.to_ndarray()[0] for frame in file.decode(audio=0)])
    assert np.corrcoef(samples[1000:14000], np.sin(np.arange(1000, 14000) / 9))[0, 1] > 0.98


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_is_read_as_it_is_shown(tmp_path, orientation):
    picture = Image.fromarray(np.uint8([[0, 80], [160, 240]]).repeat(16, 0).repeat(24, 1))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    picture.save(tmp_path / "in.jpg", exif=exif)
    shown = ImageOps.exif_transpose(Image.open(tmp_path / "in.jpg"))
    assert read_clip(tmp_path / "in.jpg").frames[0][..., 0] == pytest.approx(np.array(shown), abs=3)


@pytest.mark.parametrize("name", ["out.mp4", "out"])
def test_a_failure_leaves_nothing_behind(tmp_path, name):
    clip = Clip([np.zeros((16, 16, 3), np.uint8)] * 2)

    def interrupted():
        yield clip.frames[0]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_clip(tmp_path / name, interrupted(), clip)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["in.mp4"], "one of the inputs"),
        (["."], "already exists"),
        (["a.gif"], "End the name in"),
        (["a.mp4", "a.mp4"], "its own name"),
        (["a/b.mp4", "a"], "its own name"),
        (["in.mp4/b.mp4"], "another place"),
    ],
)
def test_outputs_that_would_lose_data_are_refused(tmp_path, outputs, message):
    (tmp_path / "in.mp4").touch()
    with pytest.raises(GenEraserError, match=message):
        check_outputs(
            [Output.named(tmp_path / name).path for name in outputs], [tmp_path / "in.mp4"]
        )
