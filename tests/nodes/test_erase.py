"""The Erase node in process, with the shipped and trained nano."""

from fractions import Fraction
from io import BytesIO
from pathlib import Path

import av
import comfy.model_management
import folder_paths
import numpy as np
import pytest
import torch
from comfy_api.latest import InputImpl, Types
from footage import facts, film, walk
from hypothesis import example, given, settings
from hypothesis import strategies as st

from generaser_core.shot.footage import Clip
from generaser_core.shot.images import as_float
from generaser_core.shot.read import read_clip
from generaser_core.shot.write import write_clip

SQUARE = torch.nn.functional.pad(torch.ones(4, 4), (6, 6, 6, 6))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("host")
        for name in ("output", "temp"):
            patch.setattr(folder_paths, f"{name}_directory", str(folder / name))
        yield folder


@pytest.fixture(scope="module")
def erase(node, folder):
    locator, preserver, vae = node("GenEraserNanoLoader")
    (model,) = node("GenEraserExpertSwitch", locator=locator, preserver=preserver, boundary=0.875)
    return lambda video, mask, **more: node(
        "GenEraserErase", model=model, vae=vae, video=video, mask=mask, **more
    )


def path_of(video):
    return Path(video.get_stream_source())


def frames_of(video):
    return np.stack(read_clip(path_of(video)).frames)


def as_video(frames, folder):
    path = folder / f"{len(list(folder.iterdir()))}.mp4"
    write_clip(path, frames, Clip(frames))
    return InputImpl.VideoFromFile(str(path))


MASK_FORMS = {
    "each": lambda masks, _: torch.tensor(masks).float(),
    "one, 2-D": lambda masks, _: torch.tensor(masks[0]).float(),
    "soft, half": lambda masks, _: (0.27 + 0.46 * torch.tensor(masks)).half(),
    "small": lambda masks, _: torch.tensor(masks[:, ::2, ::2]).float(),
    "IMAGE": lambda masks, _: torch.tensor(masks)[..., None].expand(-1, -1, -1, 3).float(),
    "VIDEO": lambda masks, folder: as_video(
        list(np.uint8(255 * masks)[..., None].repeat(3, 3)), folder
    ),
}


@settings(max_examples=14)
@given(
    count=st.integers(1, 7),
    size=st.tuples(st.integers(16, 190), st.integers(16, 110)),
    form=st.sampled_from(list(MASK_FORMS)),
    source=st.sampled_from(["VIDEO", "IMAGE", "RGBA"]),
    format=st.sampled_from(["ffv1", "png"]),
)
@example(count=35, size=(187, 107), form="VIDEO", source="VIDEO", format="ffv1")
@example(count=2, size=(64, 96), form="each", source="VIDEO", format="ffv1")
def test_every_frame_comes_out_in_order_and_exact_outside_the_matte(
    erase, folder, count, size, form, source, format
):
    frames = np.stack(walk(count, speed=1).clean)[:, : size[1], : size[0]]
    masks = np.zeros(frames.shape[:3], bool)
    masks[:, 1:7, 1:7] = True
    frames[masks] = (200, 30, 30)
    frames[:, -1, -1] = 7 * np.arange(count)[:, None]
    if source == "VIDEO":
        video = as_video(list(frames), folder)
        frames = frames_of(video)
    else:
        frames = np.concatenate([frames, frames[..., :1]], 3) if source == "RGBA" else frames
        video = torch.tensor(frames) / 255
    result, matte = map(frames_of, erase(video, MASK_FORMS[form](masks, folder), format=format))
    untouched = matte[..., 0] == 0
    assert result.shape == frames.shape
    assert np.array_equal(result[untouched], frames[untouched])
    assert np.array_equal(result[..., 3:], frames[..., 3:])
    assert (matte[:, 3, 3] == 255).all()
    assert untouched.any() or min(size) < 40


def test_a_float_image_keeps_sixteen_bits_in_a_lossless_format(erase):
    ramp = torch.linspace(0.4, 0.41, 64).expand(1, 3, 64, 64).movedim(1, -1)
    result, matte = map(frames_of, erase(ramp, SQUARE, format="ffv1"))
    assert np.abs(as_float(result) - ramp.numpy())[matte == 0].max() < 1e-5


@pytest.mark.parametrize("format", ["h264", "prores", "ffv1", "png"])
def test_the_result_has_the_sources_timing_and_sound_and_save_video_takes_it(
    erase, tmp_path, format
):
    source = film(tmp_path / "in.mp4")
    video, matte = erase(
        InputImpl.VideoFromFile(BytesIO(source.read_bytes())), SQUARE, format=format
    )
    assert facts(path_of(video))[2:] == facts(source)[2:]
    for name, each in {"video.mp4": video, "matte.mp4": matte}.items():
        each.save_to(str(tmp_path / name), format=Types.VideoContainer.AUTO, codec="auto")
        assert len(read_clip(tmp_path / name).frames) == 6


def test_a_trimmed_video_gives_the_frames_that_the_host_gives(erase, tmp_path):
    trimmed = InputImpl.VideoFromFile(str(film(tmp_path / "in.mp4")), start_time=0.05, duration=0.2)
    assert len(frames_of(erase(trimmed, SQUARE)[0])) == len(trimmed.get_components().images) == 3


def test_a_video_made_in_the_graph_keeps_its_rate_and_sound(erase):
    tone = {"waveform": torch.sin(torch.arange(44100) / 9).expand(1, 2, -1), "sample_rate": 44100}
    parts = Types.VideoComponents(torch.full((6, 32, 32, 3), 0.5), Fraction(23.976), tone)
    video, _ = erase(InputImpl.VideoFromComponents(parts), SQUARE)
    assert facts(path_of(video)).times == [Fraction(1001 * index, 24000) for index in range(6)]
    with av.open(str(path_of(video))) as file:
        assert file.streams.audio[0].channels == 2
        assert file.duration / av.time_base == pytest.approx(0.25, abs=0.03)


def test_each_run_gets_a_new_name_inside_the_output_folder(erase, folder):
    grey = torch.full((1, 32, 32, 3), 0.5)
    names = [path_of(erase(grey, SQUARE, filename_prefix="é/shot/")[0]) for _ in range(2)]
    assert names == [folder / "output" / "é" / f"shot_0000{n}_.mp4" for n in (1, 2)]
    with pytest.raises(Exception, match="outside the output folder"):
        erase(grey, SQUARE, filename_prefix="../shot")


def test_cancel_leaves_nothing_and_the_next_job_runs(erase, folder, monkeypatch):
    def cancel_in_the_writing(*_, **__):
        if list(folder.rglob("partial*")):
            comfy.model_management.interrupt_current_processing()

    clip = walk(4)
    inputs = torch.tensor(np.stack(clip.source)) / 255, torch.tensor(np.stack(clip.masks))
    with monkeypatch.context() as patch:
        patch.setattr("comfy.utils.ProgressBar.update_absolute", cancel_in_the_writing)
        with pytest.raises(comfy.model_management.InterruptProcessingException):
            erase(*inputs, filename_prefix="cancelled/shot")
    assert not list((folder / "output" / "cancelled").iterdir())
    assert len(frames_of(erase(*inputs)[0])) == 4
