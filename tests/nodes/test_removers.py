from types import SimpleNamespace

import nodes
import published
import pytest
import torch
from comfy_execution.utils import CurrentNodeContext
from server import PromptServer

from generaser_core.recipes.catalogue import BY_NAME

LOADERS = {
    "svor": "GenEraserSVORLoader",
    "rose": "GenEraserROSELoader",
    "effecterase": "GenEraserEffectEraseLoader",
    "minimax": "GenEraserMiniMaxRemoverLoader",
}


@pytest.mark.parametrize("name", LOADERS)
def test_a_loader_offers_the_installed_files_and_loads_them(node, remover, model_folders, name):
    inputs = published.load_inputs(name, model_folders)
    schema = nodes.NODE_CLASS_MAPPINGS[LOADERS[name]].define_schema()
    inputs |= {each.id: each.default for each in schema.inputs if each.id in BY_NAME[name].files}
    (model,) = node(LOADERS[name], **inputs)
    assert torch.equal(published.run(model), published.run(remover(name)))
    assert ("non-commercial" in schema.display_name) == (name in ("effecterase", "minimax"))


def test_a_loader_reads_only_the_hosts_model_folders(node, remover_inputs, model_folders):
    with pytest.raises(FileNotFoundError):
        node(LOADERS["minimax"], weights="../" * 9 + str(remover_inputs("minimax")["weights"]))


def test_a_warning_shows_on_the_node_that_is_running(node, model_folders, monkeypatch):
    shown = []
    listener = SimpleNamespace(send_progress_text=lambda *message: shown.append(message))
    monkeypatch.setattr(PromptServer, "instance", listener, raising=False)
    published.load_inputs("minimax", model_folders)
    with CurrentNodeContext("job", "7"):
        node(LOADERS["minimax"], weights="minimax_remover.safetensors")
    assert [("non-commercial" in text, node_id) for text, node_id in shown] == [(True, "7")]
