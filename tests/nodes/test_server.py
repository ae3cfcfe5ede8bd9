"""The shipped workflow, through a real server's HTTP API."""

import json
import shutil
import time

import numpy as np
import pytest
from comfy_server import SAMPLE, WORKFLOW, serve

from generaser_core.recipes.catalogue import BY_NAME
from generaser_core.shot.read import read_clip, read_masks


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return tmp_path_factory.mktemp("output")


@pytest.fixture(scope="module")
def server(output):
    with serve(output) as running:
        yield running


def shipped(server, **changes):
    prompt = server.to_prompt(json.loads(WORKFLOW.read_text(encoding="utf-8")))
    for node in prompt.values():
        node["inputs"] |= changes.get(node["class_type"], {})
    return prompt


def test_a_cancelled_job_stops(server):
    job = server.queue(shipped(server, GenEraserSampler={"steps": 1000}))
    while not server.call("/queue")["queue_running"]:
        time.sleep(0.1)
    time.sleep(5)
    server.call("/interrupt", {})
    assert server.wait(job)["status"]["messages"][-1][0] == "execution_interrupted"


def test_the_workflow_erases_the_samples_red_walker(server, output):
    saved = {file.name.split("_0")[0]: output / file for file in server.run(shipped(server))}
    source = np.stack(read_clip(SAMPLE / "generaser_sample.mp4").frames)
    mask = np.stack(read_masks(SAMPLE / "generaser_sample_mask.mp4"))
    result = np.stack(read_clip(saved["result"]).frames)

    def red_share(frames):
        red, green, _ = frames[mask].T
        return np.mean(red > 2.5 * green)

    assert result.shape == source.shape
    assert red_share(source) > 0.2 > 0.002 > red_share(result)
    assert read_clip(saved["before_after"]).frames[0].shape == (360, 1280, 3)


def test_a_file_that_is_no_checkpoint_is_named_to_the_user(server):
    folder = server.folder / "models" / "diffusion_models"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(SAMPLE / "generaser_sample.mp4", folder / "clip.safetensors")
    prompt = {
        "1": {"class_type": "GenEraserLoader", "inputs": {"checkpoint": "clip.safetensors"}},
        "2": {"class_type": "PreviewAny", "inputs": {"source": ["1", 0]}},
    }
    with pytest.raises(RuntimeError, match=r"clip\.safetensors is not a GenEraser checkpoint"):
        server.run(prompt)


def install(server, files):
    """Empty files, which is enough for the host to offer them."""
    for file in files:
        (server.folder / "models" / file.folder).mkdir(parents=True, exist_ok=True)
        (server.folder / "models" / file.folder / file.name).touch()


@pytest.mark.parametrize(
    ("name", "removers"),
    [
        *((f"erase_with_{name}", [name]) for name in BY_NAME),
        ("experimental_svor_then_rose", ["svor", "rose"]),
    ],
)
def test_a_removers_workflow_needs_just_the_files_that_it_links_to(server, name, removers):
    workflow = json.loads(WORKFLOW.with_stem(name).read_text(encoding="utf-8"))
    linked = [model for node in workflow["nodes"] for model in node["properties"].get("models", [])]
    needed = [file for remover in removers for file in BY_NAME[remover].all_files().values()]
    assert {(m["directory"], m["name"], m["url"]) for m in linked} == {
        (file.folder, file.name, file.url) for file in needed
    }
    install(server, needed)
    # The host validates every input and link before it queues, and then meets the empty files.
    entry = server.wait(server.queue(server.to_prompt(workflow)))
    kind, message = entry["status"]["messages"][-1]
    assert kind == "execution_error"
    assert message["node_type"].endswith("Loader")
