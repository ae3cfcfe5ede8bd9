"""A name from a shared workflow reaches only the model folders and the hub's cache."""

import socket

import huggingface_hub.constants
import pytest

from generaser_core.errors import GenEraserError
from generaser_core.text.vision_files import find_installed


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name in ("getaddrinfo", "create_connection"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("used the network"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    for folder in ("LLM/Modèle", "LLM/maker/nested", "outside"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "config.json").touch()
    return tmp_path / "LLM"


@pytest.mark.parametrize(
    ("name", "folder"),
    [(" Modèle ", "Modèle"), ("maker/Modèle", "Modèle"), ("maker\\nested", "maker/nested")],
)
def test_a_folder_is_found_by_its_name_or_its_hub_id(root, name, folder):
    assert find_installed(name, [root.parent / "missing", root]) == root / folder


@pytest.mark.parametrize("name", ["../outside", "a/../../outside", "..\\outside", "{}/outside", ""])
def test_a_folder_elsewhere_is_refused(root, name):
    with pytest.raises(GenEraserError, match="neither a model folder inside"):
        find_installed(name.format(root.parent), [root])


def test_a_hub_id_is_never_downloaded(root):
    with pytest.raises(GenEraserError, match=r"not installed.*`hf download maker/huge`"):
        find_installed("maker/huge", [root])
