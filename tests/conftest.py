"""Every test runs on the real ComfyUI."""

import asyncio
import functools

import pytest
from hypothesis import settings

from generaser_core.host import PACK, start_host

start_host()
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def node():
    """Calls a node by its id, the pack having been loaded as the host loads it."""
    import nodes
    import torch

    assert asyncio.run(nodes.load_custom_node(str(PACK)))

    @torch.inference_mode()
    def call(name, **inputs):
        cls = nodes.NODE_CLASS_MAPPINGS[name]
        if hasattr(cls, "define_schema"):
            return cls.execute(**inputs).result
        return getattr(cls(), cls.FUNCTION)(**inputs)

    return call


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """Writes a tiny expert with random weights, and gives its path."""
    from tiny import random_expert

    from generaser_core.model.checkpoint import save_checkpoint

    def write(*args, **kwargs):
        path = tmp_path_factory.mktemp("expert") / "expert.safetensors"
        save_checkpoint(path, *random_expert(*args, **kwargs))
        return path

    return write


@pytest.fixture
def model_folders(tmp_path, monkeypatch):
    """Empty model folders in the place of the host's own."""
    import folder_paths

    for folder in ("diffusion_models", "loras", "vae", "text_encoders", "clip_vision"):
        (tmp_path / folder).mkdir()
        entry = [str(tmp_path / folder)], folder_paths.supported_pt_extensions
        monkeypatch.setitem(folder_paths.folder_names_and_paths, folder, entry)
    monkeypatch.setattr(folder_paths, "filename_list_cache", {})
    return tmp_path


@pytest.fixture(scope="session")
def remover_inputs(tmp_path_factory):
    """What a tiny remover's `load` takes, by the remover's name."""
    import published

    return functools.cache(lambda name: published.load_inputs(name, tmp_path_factory.mktemp(name)))


@pytest.fixture(scope="session")
def remover(remover_inputs):
    from generaser_core.recipes.catalogue import BY_NAME

    return lambda name, **changes: BY_NAME[name].load(**remover_inputs(name) | changes)


@pytest.fixture(scope="session")
def expert(checkpoint):
    from generaser_core.recipes.loading import load_expert

    return lambda *args, **kwargs: load_expert(checkpoint(*args, **kwargs))
