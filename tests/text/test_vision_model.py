"""With a tiny Qwen3-VL whose weights are random, or rigged to give one answer."""

import json
import shutil

import comfy.model_management as memory
import pytest
import safetensors.torch
import torch
from footage import walk
from tiny_qwen import save_tiny_qwen

from generaser_core.errors import GenEraserError
from generaser_core.text.describe import describe
from generaser_core.text.vision_model import VisionModel, vision_model

CLIP = walk(2)
QUESTION = CLIP.source, "What?", "It is"


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    return save_tiny_qwen(tmp_path_factory.mktemp("qwen"))


def configure(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_answer_is_repeatable_and_depends_on_the_pictures(qwen):
    with vision_model(qwen) as ask:
        assert ask(*QUESTION) == ask(*QUESTION) != ask([255 - CLIP.source[0]], *QUESTION[1:])


@pytest.mark.parametrize(("says", "answer"), [("ok. Then", "ok. \n"), ("ok", "ok\n")])
def test_an_answer_ends_with_its_sentence_or_its_turn(tmp_path, says, answer):
    with vision_model(save_tiny_qwen(tmp_path, says)) as ask:
        assert ask(*QUESTION) == answer


def test_babble_is_an_error_and_the_host_gets_its_memory_back(qwen):
    def held():
        return [m for m in memory.loaded_models() if m and isinstance(m.model, VisionModel)]

    def run():
        with vision_model(qwen) as ask:
            loaded.update({patcher: patcher.loaded_size() for patcher in held()})
            describe(ask, [(CLIP.source[0], CLIP.masks[0])])

    loaded = {}
    with pytest.raises(GenEraserError, match=r"It wrote: .The subject is."):
        run()
    ((patcher, size),) = loaded.items()
    assert size > patcher.loaded_size() == 0
    assert not held()


def test_cancel_stops_an_answer(qwen):
    with vision_model(qwen) as ask:
        memory.interrupt_current_processing()
        with pytest.raises(memory.InterruptProcessingException):
            ask(*QUESTION)


def test_a_full_card_is_told_of_a_smaller_model(qwen):
    with pytest.raises(GenEraserError, match="Qwen3-VL-2B"), vision_model(qwen):
        raise memory.OOM_EXCEPTION


def as_pickle(folder):
    weights = folder / "model.safetensors"
    torch.save(safetensors.torch.load_file(weights), folder / "pytorch_model.bin")
    weights.unlink()


def with_own_code(folder):
    (folder / "own.py").write_text("raise SystemExit('the code ran')")
    classes = {"AutoConfig": "own.Config", "AutoModelForImageTextToText": "own.Model"}
    configure(folder, model_type="own", auto_map=classes)


def cut_short(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])


def without_a_weight(folder):
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    del weights["lm_head.weight"]
    safetensors.torch.save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize("spoil", [as_pickle, with_own_code, cut_short, without_a_weight])
def test_only_a_whole_model_in_safetensors_is_loaded(qwen, tmp_path, spoil):
    spoil(folder := shutil.copytree(qwen, tmp_path / "model"))
    with pytest.raises(GenEraserError, match="model cannot be loaded"), vision_model(folder):
        pass


def test_a_folder_cannot_choose_its_own_attention_code(qwen, tmp_path):
    configure(folder := shutil.copytree(qwen, tmp_path / "model"), attn_implementation="own")
    with vision_model(folder) as ask:
        assert ask(*QUESTION)
