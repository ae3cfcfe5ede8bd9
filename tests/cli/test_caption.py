"""`generaser caption`, with a tiny Qwen3-VL that is random, or rigged to give one answer."""

from pathlib import Path

import huggingface_hub.constants
import pytest
from data_sets import save, save_triplet
from footage import walk
from tiny_qwen import save_tiny_qwen

from generaser_core.cli import main
from generaser_core.text.bipartite import BipartiteText
from generaser_core.training import captions
from generaser_core.training.triplets import VOR, find_triplets, read_text

CLIP = walk(2)
MINE = '\ufeff{"object": "ma boîte"}\r\n'.encode()


@pytest.fixture(autouse=True)
def data_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    for name in "ab":
        save_triplet(Path("set"), name, CLIP, VOR)


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    return ["caption", "set", "--model", str(save_tiny_qwen(tmp_path_factory.mktemp("m"), "café"))]


def texts():
    return [read_text(triplet).object for triplet in find_triplets(Path("set"))[0]]


def test_a_stopped_run_resumes_and_keeps_what_was_edited(command, monkeypatch, capsys):
    def stop_at_the_second(_):
        if Path("set/TEXT/a.json").exists():
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(captions.os, "fsync", stop_at_the_second)
        assert main(command) == 130
    assert [path.name for path in Path("set/TEXT").iterdir()] == ["a.json"]
    Path("set/TEXT/a.json").write_bytes(MINE)
    assert main(command) == 0
    assert texts() == ["ma boîte", "café"]
    assert capsys.readouterr().out == "1 written, 1 kept, 0 broken, 0 unparsable\n"
    assert main(["caption", "set"]) == 0, "with nothing to write, it needs no model"


def test_a_caption_saved_while_the_model_thinks_is_kept(command, monkeypatch):
    def describe(*_):
        Path("set/TEXT").mkdir(exist_ok=True)
        Path("set/TEXT/b.json").write_bytes(MINE)
        return BipartiteText("box")

    monkeypatch.setattr(captions, "describe", describe)
    assert main(command) == 0
    assert texts() == ["box", "ma boîte"]


def test_faults_are_named_and_counted_and_write_nothing(tmp_path, capsys):
    save(Path("set/FG_BG/lonely"), CLIP.source)
    save_triplet(Path("set"), "short", CLIP._replace(clean=CLIP.clean[:1]), VOR)
    Path("set/TEXT").mkdir()
    Path("set/TEXT/a.json").write_text("my notes")
    assert main(["caption", "set", "--model", str(save_tiny_qwen(tmp_path / "random"))]) == 1
    printed = capsys.readouterr()
    assert printed.out == "0 written, 0 kept, 3 broken, 1 unparsable\n"
    for start in ("broken: lonely: ", "broken: short: ", "broken: a: ", "unparsable: b: "):
        assert start in printed.err
    assert [path.read_text() for path in Path("set/TEXT").iterdir()] == ["my notes"]


def test_the_default_model_is_not_downloaded_unasked(capsys):
    assert main(["caption", "set"]) == 1
    assert "hf download Qwen/Qwen3-VL-8B-Instruct" in capsys.readouterr().err
