"""The pack in a real server, through its HTTP API."""

import shutil
import time

import pytest
from comfy_server import SAMPLE, WORKFLOW, read_workflow
from tiny_job import is_erased, on_tiny_clip


def test_the_registrys_archive_erases_a_clip(server):
    erased, _ = sorted(server.run(on_tiny_clip(server.to_prompt(read_workflow()))), reverse=True)
    assert is_erased(server.output / erased)


def test_changing_a_composite_setting_does_not_sample_again(server):
    prompt = on_tiny_clip(server.to_prompt(read_workflow(WORKFLOW.with_stem("paper_node_by_node"))))
    server.run(prompt)
    (composite,) = (node for node in prompt.values() if node["class_type"] == "GenEraserComposite")
    composite["inputs"]["sensitivity"] = 2
    messages = dict(server.wait(server.queue(prompt))["status"]["messages"])
    cached = {prompt[key]["class_type"] for key in messages["execution_cached"]["nodes"]}
    assert "execution_success" in messages
    assert {"GenEraserConditioner", "GenEraserSampler"} <= cached
    assert "GenEraserComposite" not in cached


def test_a_cancelled_job_stops_and_leaves_no_file(server):
    prompt = server.to_prompt(read_workflow())
    (erase,) = (node for node in prompt.values() if node["class_type"] == "GenEraserErase")
    erase["inputs"] |= {"quality": "reference", "filename_prefix": "cancelled/erased"}
    job, folder = server.queue(prompt), server.output / "cancelled"
    while not any(folder.glob(".*")) and not server.call(f"/history/{job}"):
        time.sleep(0.1)
    server.call("/interrupt", {})
    assert server.wait(job)["status"]["messages"][-1][0] == "execution_interrupted"
    assert not any(folder.iterdir())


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
