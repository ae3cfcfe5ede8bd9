"""The main job, outside the checkout, from each form of install.

test_server.py has the Registry's archive.
"""

import json
import os
import re
import subprocess
import sys
import tomllib

import installs
import pytest
import tiny_job
from comfy_server import read_workflow, serve
from environment import HOST, ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def pip(*arguments):
    command = [sys.executable, "-m", "pip", *arguments, "--no-index", "--no-build-isolation", "-q"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def hide(modules, folder):
    """From a Python with `folder` on its path, since a user has less installed than the checks."""
    hiding = f"import sys; sys.modules.update(dict.fromkeys({modules!r}))"
    (folder / "sitecustomize.py").write_text(hiding)
    return str(folder)


def extras():
    names = [name for extra in PROJECT["optional-dependencies"].values() for name in extra]
    return [{"scikit-image": "skimage"}.get(name, name) for name in names]


def files_in(folder):
    return {p.relative_to(folder) for p in folder.rglob("*.*") if p.suffix != ".pyc"}


@pytest.fixture(scope="module")
def source(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    installs.clone(repository, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-deps", "--wheel-dir", folder, source)
    return next(folder.glob("*.whl"))


def test_a_clone_erases_under_any_folder_name(repository, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", hide(["generaser_core", *extras()], tmp_path))

    def install(custom_nodes):
        installs.clone(repository, custom_nodes / "my GenEraser v0.2 (kopiä)")

    with serve(tmp_path / "output", install) as server:
        tiny_job.write_files(server.folder / "input")
        saved = server.run(tiny_job.on_tiny_clip(server.to_prompt(read_workflow())))
    assert tiny_job.is_erased(tmp_path / "output" / max(saved))


@pytest.mark.parametrize("form", ["wheel", "git url"])
def test_the_installed_command_erases(form, wheel, repository, source, tmp_path):
    site = tmp_path / "site"
    what = wheel if form == "wheel" else f"git+{repository.as_uri()}"
    pip("install", "--no-deps", "--no-compile", "--target", site, what)
    assert files_in(site / "generaser_core") == files_in(source / "generaser_core")
    assert not (site / "nodes").exists()

    video, mask = tiny_job.write_files(tmp_path)
    settings = {"PYTHONPATH": hide(extras(), site), "COMFYUI_PATH": str(HOST)}
    command = [site / "bin" / "generaser", "erase", video, "--mask", mask, "-o", "clean.mp4"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | settings, check=True)
    assert tiny_job.is_erased(tmp_path / "clean.mp4")


def test_installing_changes_none_of_the_hosts_packages(wheel):
    """They are at their pinned versions here, and with no index pip fails if it wants others."""
    plan = json.loads(
        pip("install", "--dry-run", "--report", "-", "-r", ROOT / "requirements.txt", wheel)
    )
    assert {each["metadata"]["name"] for each in plan["install"]} <= {PROJECT["name"]}

    def named_in(path):
        return set(re.findall(r"^[\w.-]+", path.read_text(encoding="utf-8").lower(), re.MULTILINE))

    assert not named_in(ROOT / "requirements.txt") & named_in(HOST / "requirements.txt")
