"""The command line, with the shipped and trained nano."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from footage import psnr, walk

from generaser_core.cli import main
from generaser_core.shot.footage import Clip
from generaser_core.shot.read import read_clip
from generaser_core.shot.write import write_clip

CLIP = walk()


def save(path, frames):
    frames = [f if f.ndim == 3 else np.dstack([f * np.uint8(255)] * 3) for f in frames]
    write_clip(path, frames, Clip(frames))
    return str(path)


def test_erase_removes_the_object_and_its_shadow_and_keeps_the_bystander(tmp_path):
    command = [
        Path(sys.executable).with_name("generaser"),
        "erase",
        save(tmp_path / "in", CLIP.source),
    ]
    command += ["--mask", save(tmp_path / "mask.mp4", CLIP.masks), "-o", "out", "--matte", "matte"]
    done = subprocess.run(
        [*command, "--object", "box", "--effects", "shadow"], cwd=tmp_path, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    frames, mattes = (np.stack(read_clip(tmp_path / name).frames) for name in ("out", "matte"))
    assert psnr(frames, CLIP.clean, CLIP.masks) > 30
    assert psnr(frames, CLIP.clean, CLIP.shadows) > psnr(CLIP.source, CLIP.clean, CLIP.shadows) + 12
    assert np.array_equal(frames[:, :22], np.stack(CLIP.source)[:, :22])
    assert np.array_equal(frames[mattes == 0], np.stack(CLIP.source)[mattes == 0])


@pytest.mark.parametrize("count", [1, 2, 34])
def test_every_frame_comes_out_in_order(tmp_path, count):
    clip = walk(count, size=(187, 107), speed=3)
    video, mask = save(tmp_path / "in", clip.source), save(tmp_path / "mask", clip.masks)
    assert main(["erase", video, "--mask", mask, "-o", str(tmp_path / "out")]) == 0
    frames = np.stack(read_clip(tmp_path / "out").frames)
    assert np.array_equal(frames[:, :3], np.stack(clip.source)[:, :3])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in --mask short -o out", "mask has 5 frames and the video has 17"),
        ("missing.mp4 --mask mask -o out", "missing.mp4 does not exist"),
        ("notes.mp4 --mask mask -o out", "notes.mp4 cannot be read"),
        ("in --mask mask -o out --model huge", "no model huge"),
        ("in --mask mask -o out --model in", "finished training run"),
    ],
)
def test_bad_input_gives_one_message_and_no_output(
    tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    for name, frames in {"in": CLIP.source, "mask": CLIP.masks, "short": CLIP.masks[:5]}.items():
        save(tmp_path / name, frames)
    Path("notes.mp4").write_text("not a video")
    assert main(["erase", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert not Path("out").exists()
