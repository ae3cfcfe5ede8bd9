from fractions import Fraction

import av
import numpy as np
import pytest
from footage import facts, film

from generaser_core.errors import GenEraserError
from generaser_core.shot.box import Box
from generaser_core.shot.footage import Clip, Trim
from generaser_core.shot.images import as_float
from generaser_core.shot.outputs import Output
from generaser_core.shot.picture import Patch
from generaser_core.shot.read import Video, open_footage, read_clip
from generaser_core.shot.write import writing

NOISE = np.random.default_rng(0).integers(65535, size=(2, 21, 35, 4)).astype(np.uint16)


def copy(footage, path, format=None, patches=(), matte=False):
    picture = footage.cursor()
    with writing([Output.named(path, format, matte)], footage) as write:
        for index in range(footage.count):
            write(picture(index), patches)
    return path


@pytest.mark.parametrize("kind", [{}, {"full_range": True}, {"layout": "yuv422p10le", "tag": 9}])
@pytest.mark.parametrize(("format", "name"), [("prores", "out.mov"), ("ffv1", "out.mp4")])
def test_each_format_keeps_colours_timestamps_and_sound(tmp_path, kind, format, name):
    source = film(tmp_path / "in.mp4", **kind)
    before, after = facts(source), facts(copy(open_footage(source), tmp_path / name, format))
    assert (after.times, after.sound, after.tags[:3]) == (
        before.times,
        before.sound,
        before.tags[:3],
    )
    frame = read_clip(tmp_path / name).frames[0]
    error = as_float(frame) - as_float(read_clip(source).frames[0])
    assert np.abs(error).max() <= (0 if format == "ffv1" else 1 / 255)


@pytest.mark.parametrize(
    "frames", [NOISE, NOISE[..., :3], np.uint8(NOISE), np.uint8(NOISE[..., :3])]
)
def test_ffv1_is_exact_for_rgb_with_or_without_alpha(tmp_path, frames):
    path = copy(Clip(list(frames)), tmp_path / "out.mkv", "ffv1")
    assert np.array_equal(read_clip(path).frames, frames)


def test_full_range_is_still_tagged_where_the_other_tags_are_unknown(tmp_path):
    source = film(tmp_path / "in.mp4", tag=2, full_range=True)
    path = copy(open_footage(source), tmp_path / "out.mp4", "ffv1")
    assert facts(path).tags == facts(source).tags == (2, 2, 2, 2)


def test_prores_keeps_alpha_and_h264_says_that_it_does_not(tmp_path, caplog):
    clip = Clip(list(NOISE))
    alpha = np.stack(read_clip(copy(clip, tmp_path / "out.mov", "prores")).frames)[..., 3]
    assert as_float(alpha) == pytest.approx(as_float(NOISE[..., 3]), abs=1 / 200)
    assert not caplog.text
    copy(clip, tmp_path / "out.mp4")
    assert "no alpha" in caplog.text


@pytest.mark.parametrize("name", ["matte.mp4", "matte"])
def test_a_saved_matte_is_zero_exactly_where_nothing_was_pasted(tmp_path, name):
    matte = np.float32([[0, 1e-5, 0.5, 1]] * 2)
    patch = Patch(Box(3, 3, 7, 5), np.zeros((2, 4, 3), "f"), matte)
    saved = read_clip(copy(Clip(list(NOISE)), tmp_path / name, None, [patch], matte=True)).frames[0]
    assert saved[3, 3:7, 0].tolist() == [0, 1, 128, 255]
    assert np.count_nonzero(saved[..., 0]) == 6


def test_a_trimmed_video_starts_at_zero_with_the_sound_of_that_moment(tmp_path):
    source = film(tmp_path / "in.mov", sound="pcm_s16le")
    trimmed = Video(source, Trim(Fraction(1, 20), Fraction(1, 4)))
    path = copy(trimmed, tmp_path / "out.mov")
    assert facts(path).times == [Fraction(ticks, 24000) for ticks in (0, 2002, 3003)]
    with av.open(str(path)) as file:
        heard = next(frame for frame in file.decode(audio=0) if frame.pts >= 0)
    expected = np.sin((np.arange(heard.samples) + heard.pts + 4004) / 9)
    assert heard.to_ndarray()[0] / 32768 == pytest.approx(expected, abs=0.01)


def test_a_format_that_the_container_cannot_hold_is_named(tmp_path):
    with pytest.raises(GenEraserError, match=r"as ProRes\. End the name in \.mov"):
        Output.named(tmp_path / "out.mp4", "prores")
