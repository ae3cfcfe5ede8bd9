"""The Describe node, with the trained SmolVLM2-256M and a tiny Qwen3-VL rigged to one answer."""

import re

import folder_paths
import numpy as np
import pytest
import torch
from comfy_api.latest import InputImpl
from comfy_server import SAMPLE
from footage import walk
from tiny_qwen import save_tiny_qwen

from generaser_core.text.bipartite import BipartiteText
from generaser_core.text.vision_files import from_hub

SMOL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
FILES = {
    "video": InputImpl.VideoFromFile(str(SAMPLE / "generaser_sample.mp4")),
    "mask": InputImpl.VideoFromFile(str(SAMPLE / "generaser_sample_mask.mp4")),
}


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_paths, "models_dir", str(tmp_path / "models"))
    monkeypatch.setitem(folder_paths.folder_names_and_paths, "LLM", ([], set()))
    return tmp_path / "models" / "LLM"


def test_smolvlm_names_the_samples_walker_its_shadow_and_the_place(node):
    from_hub(SMOL, "a folder", download=True)
    *fields, prompt = node("GenEraserDescribe", **FILES, model=SMOL, frames=1)
    assert "person" in fields[0]
    assert "shadow" in fields[1]
    assert re.search("field|forest|grass|hill|meadow|mountain|park|tree", fields[2])
    assert prompt == BipartiteText(*fields).prompt


def test_a_file_is_never_loaded_whole(node, models, monkeypatch):
    save_tiny_qwen(models / "tiny", "a box")
    monkeypatch.setattr(InputImpl.VideoFromFile, "get_components", pytest.fail)
    assert node("GenEraserDescribe", **FILES, model="tiny", frames=3)[:3] == ("a box",) * 3


def test_images_and_masks_serve_too_and_the_prompt_goes_to_the_page(node, models):
    import nodes

    save_tiny_qwen(models / "tiny", "a box")
    clip = walk(2)
    video, mask = torch.tensor(np.stack(clip.source)) / 255, torch.tensor(np.stack(clip.masks))
    output = nodes.NODE_CLASS_MAPPINGS["GenEraserDescribe"].execute(video, mask.float(), "tiny", 16)
    assert output.ui.as_dict() == {"text": (BipartiteText(*["a box"] * 3).prompt,)}


def test_a_model_outside_the_hosts_folders_is_refused(node, tmp_path):
    elsewhere = save_tiny_qwen(tmp_path / "elsewhere", "a box")
    with pytest.raises(ValueError, match="neither a model folder inside"):
        node("GenEraserDescribe", **FILES, model=str(elsewhere), frames=1)
