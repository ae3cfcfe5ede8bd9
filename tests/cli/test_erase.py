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


def test_only_the_range_is_erased_and_a_protected_part_never(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frames in {"in": CLIP.source, "mask": CLIP.masks, "keep": CLIP.shadows}.items():
        save(Path(name), frames)
    options = "--first-frame 4 --last-frame 9 --protect keep --grow 2 --format ffv1"
    assert main(f"erase in --mask mask -o out.mkv {options}".split()) == 0
    changed = (np.stack(read_clip(Path("out.mkv")).frames) != CLIP.source).any(axis=3)
    assert np.flatnonzero(changed.any(axis=(1, 2))).tolist() == [4, 5, 6, 7, 8, 9]
    assert not changed[np.stack(CLIP.shadows)].any()


@pytest.mark.parametrize("name", ["out.mp4", "out"])
def test_a_full_disk_gives_one_message_and_the_next_job_runs(tmp_path, monkeypatch, capsys, name):
    resource = pytest.importorskip("resource")
    monkeypatch.chdir(tmp_path)
    video, mask = save(Path("in"), CLIP.source[:2]), save(Path("mask"), CLIP.masks[:2])
    command, limits = (
        ["erase", video, "--mask", mask, "-o", name],
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        status = main(command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1
    assert capsys.readouterr().err.startswith("generaser: There is no room to write")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "mask"]
    assert main(command) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in --mask short -o out", "mask has 5 frames and the video has 17"),
        ("missing.mp4 --mask mask -o out", "missing.mp4 does not exist"),
        ("notes.mp4 --mask mask -o out", "notes.mp4 cannot be read"),
        ("in --mask empty -o out", "mask is empty"),
        ("in --mask mask -o out --last-frame 17", "has frames 0 to 16"),
        ("in --mask mask -o out --format prores", "End the name in .mov"),
        ("in --mask mask -o out --model huge", "no model huge"),
        ("in --mask mask -o out --model in", "finished training run"),
    ],
)
def test_bad_input_gives_one_message_and_no_output(
    tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    masks = {"mask": CLIP.masks, "short": CLIP.masks[:5], "empty": [CLIP.masks[0] & False]}
    for name, frames in (masks | {"in": CLIP.source}).items():
        save(tmp_path / name, frames)
    Path("notes.mp4").write_text("not a video")
    assert main(["erase", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert not Path("out").exists()
