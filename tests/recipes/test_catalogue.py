"""`generaser models`, and `generaser erase` with a public remover."""

from dataclasses import replace

import comfy.clip_vision
import comfy.sd
import numpy as np
import published
import pytest
import tiny
from footage import walk

from generaser_core.cli import main
from generaser_core.recipes.catalogue import BY_NAME
from generaser_core.shot.footage import Clip
from generaser_core.shot.read import read_clip
from generaser_core.shot.write import write_clip


@pytest.fixture
def erase(tmp_path):
    clip = walk(3)
    masks = [np.dstack([mask * np.uint8(255)] * 3) for mask in clip.masks]
    for name, frames in {"in": clip.source, "mask": masks}.items():
        write_clip(tmp_path / name, frames, Clip(frames))
    files = str(tmp_path / "in"), "--mask", str(tmp_path / "mask"), "-o", str(tmp_path / "out")
    return lambda name: main(["erase", *files, "--model", name])


def install(name, folders):
    """The two encoders exist only at full size, so their files are empty."""
    published.load_inputs(name, folders)
    published.save(folders / "vae" / "wan_2.1_vae.safetensors", tiny.vae_weights("wan2.1"))
    for key, file in BY_NAME[name].parts.items():
        keys = published.BASES[name](published.TINY) if key == "base" else {}
        published.save(folders / file.folder / "wan" / file.name, tiny.random_like(keys, 0))


def test_models_lists_files_links_licences_and_what_is_installed(model_folders, capsys):
    install("rose", model_folders)
    assert main(["models"]) == 0
    entries = {entry.split(":")[0]: entry for entry in capsys.readouterr().out.split("\n\n")}
    assert entries["nano"].startswith("nano: installed")
    assert entries["rose"].startswith("rose: installed")
    assert entries["svor"].startswith("svor: not installed")
    assert f"found    {model_folders / 'vae' / 'wan_2.1_vae.safetensors'}" in entries["svor"]
    assert "missing  loras/remove_model_stage2.safetensors" in entries["svor"]
    assert "HigherHu/SVOR/resolve/main/remove_model_stage2.safetensors" in entries["svor"]
    assert [name for name in BY_NAME if "non-commercial" in entries[name]] == published.NAMES[2:]


def test_files_with_one_published_name_are_told_apart_by_their_folders(model_folders):
    path = model_folders / "diffusion_models/ROSE/diffusion_pytorch_model.safetensors"
    published.save(path, {})
    assert BY_NAME["rose"].files["weights"].find() == path
    assert BY_NAME["minimax"].files["weights"].find() is None


@pytest.mark.parametrize("name", published.NAMES)
def test_erase_finds_a_removers_files(model_folders, erase, monkeypatch, name):
    install(name, model_folders)
    monkeypatch.setattr(comfy.sd, "load_clip", lambda *_, **__: published.UMT5)
    monkeypatch.setattr(comfy.clip_vision, "load_clipvision_from_sd", lambda _: vision)
    vision, remover = published.clip_vision(), BY_NAME[name]
    monkeypatch.setattr(remover, "canvas", replace(remover.canvas, area=32 * 48))
    monkeypatch.setattr(remover, "steps", 2)
    assert erase(name) == 0
    frames, clip = np.stack(read_clip(model_folders / "out").frames), walk(3)
    assert (frames != np.stack(clip.source)).any(axis=-1)[np.stack(clip.masks)].all()


def test_erase_names_every_missing_file_and_no_other(model_folders, erase, capsys):
    install("rose", model_folders)
    assert erase("svor") == 1
    lines = capsys.readouterr().err.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("  missing")] == [
        "loras/remove_model_stage1.safetensors",
        "loras/remove_model_stage2.safetensors",
        "diffusion_models/wan2.1_vace_1.3B_fp16.safetensors",
    ]


def test_erase_names_a_file_that_the_host_cannot_load(model_folders, erase, capsys):
    install("minimax", model_folders)
    published.save(model_folders / "vae" / "wan_2.1_vae.safetensors", {})
    assert erase("minimax") == 1
    assert "wan_2.1_vae.safetensors cannot be loaded" in capsys.readouterr().err
