"""The shipped workflow, through a real server's HTTP API."""

import json
import shutil
import time

import numpy as np
import pytest
from comfy_server import SAMPLE, WORKFLOW, serve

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
