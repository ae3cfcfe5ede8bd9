from contextlib import chdir
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from footage import COLOUR, facts, film, walk
from PIL import ExifTags, Image, ImageOps

from generaser_core.errors import GenEraserError
from generaser_core.shot import footage
from generaser_core.shot.footage import Clip, Playback, Trim
from generaser_core.shot.outputs import Output, check_outputs
from generaser_core.shot.read import Video, open_footage, read_clip, read_masks
from generaser_core.shot.write import write_clip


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


def test_an_empty_file_is_named(tmp_path):
    (tmp_path / "in.mp4").touch()
    with pytest.raises(GenEraserError, match=r"in\.mp4 is empty"):
        read_clip(tmp_path / "in.mp4")


def test_input_past_the_limits_is_refused_before_it_is_decoded(tmp_path, monkeypatch):
    cv2.imwrite(str(tmp_path / "wide.png"), np.zeros((1, 16385), np.uint8))
    with pytest.raises(GenEraserError, match=r"wide\.png is 16385x1, and the limit"):
        read_clip(tmp_path / "wide.png")
    monkeypatch.setattr(footage, "MOST_FRAMES", 5)
    with pytest.raises(GenEraserError, match="has 6 frames, and the limit is 5"):
        open_footage(film(tmp_path / "in.mp4"), lambda *_: pytest.fail("A frame was decoded."))


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv"])
def test_a_cursor_that_leaps_and_a_trim_land_on_the_same_pictures(tmp_path, name):
    frames = [np.full((16, 16, 3), 100 + index % 7, np.uint8) for index in range(800)]
    for index, frame in enumerate(frames):
        frame[index % 16, index // 50] = 255
    write_clip(tmp_path / name, frames, Clip(frames))
    picture, decoded = open_footage(tmp_path / name).cursor(), read_clip(tmp_path / name)
    for index in (3, 501, 502, 799):
        assert np.array_equal(picture(index).pixels(), decoded.frames[index])
    end = Video(tmp_path / name, Trim(Fraction(498, 24)))
    assert end.count == 302
    assert np.array_equal(end.cursor()(0).pixels(), decoded.frames[498])


def test_a_playlist_cannot_read_another_file(tmp_path):
    film(tmp_path / "private.mp4")
    (tmp_path / "in.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with chdir(tmp_path), pytest.raises(GenEraserError, match="cannot be read"):
        read_clip(Path("in.mp4"))


def test_a_last_frame_that_is_held_stays_held(tmp_path):
    frames = walk(5).source
    playback = Playback(clock=Fraction(1, 24), times=[0, 1, 2, 3, 4, 48])
    write_clip(tmp_path / "out.mp4", frames, Clip(frames, playback))
    written = open_footage(tmp_path / "out.mp4").playback
    assert written.times[-1] * written.clock == 2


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


def test_a_name_that_is_taken_during_the_job_costs_neither_file(tmp_path):
    clip = Clip([np.zeros((16, 16, 3), np.uint8)])

    def overtaken():
        yield clip.frames[0]
        (tmp_path / "out.mp4").write_text("another job's")

    with pytest.raises(GenEraserError, match=r"results are in .*out-\w+\.mp4"):
        write_clip(tmp_path / "out.mp4", overtaken(), clip)
    assert (tmp_path / "out.mp4").read_text() == "another job's"
    assert read_clip(next(tmp_path.glob("out-*"))).count == 1


def test_an_empty_folder_takes_the_frames(tmp_path):
    clip = Clip([np.zeros((16, 16, 3), np.uint8)])
    write_clip(tmp_path, clip.frames, clip)
    assert [path.name for path in tmp_path.iterdir()] == ["00000.png"]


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
