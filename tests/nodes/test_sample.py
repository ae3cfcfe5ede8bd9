import asyncio
import logging

import folder_paths
import nodes
import pytest
from comfy_server import SAMPLE
from environment import ROOT


@pytest.fixture
def load_with_input():
    def load(folder):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(folder_paths, "input_directory", str(folder))
            # Each load would add one more handler for the core's warnings.
            patch.setattr(logging.Logger, "addHandler", lambda *_: None)
            return asyncio.run(nodes.load_custom_node(str(ROOT)))

    return load


def test_the_sample_arrives_and_replaces_nothing(load_with_input, tmp_path):
    (tmp_path / "generaser_sample_mask.mp4").write_bytes(b"the artist's own")
    assert load_with_input(tmp_path)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {
        "generaser_sample.mp4": (SAMPLE / "generaser_sample.mp4").read_bytes(),
        "generaser_sample_mask.mp4": b"the artist's own",
    }


def test_the_pack_loads_where_the_sample_cannot_be_written(load_with_input, tmp_path, caplog):
    (tmp_path / "file").touch()
    assert load_with_input(tmp_path / "file" / "input")
    assert "Upload it from" in caplog.text
