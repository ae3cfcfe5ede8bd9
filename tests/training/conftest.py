import gc

import pytest
import runs
from accelerate.state import AcceleratorState

from generaser_core.recipes.catalogue import PART_LOADERS


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """Photos, tiny bases and VAEs with random weights, and two data sets."""
    folder = tmp_path_factory.mktemp("inputs")
    runs.write_inputs(folder)
    # The trainer collects garbage after each job, which would walk over every imported module.
    gc.freeze()
    yield folder
    gc.unfreeze()


@pytest.fixture
def configure(inputs, tmp_path, monkeypatch):
    monkeypatch.setitem(PART_LOADERS, "clip", runs.load_umt5)
    yield lambda *args, name="run", **kwargs: runs.configure(
        tmp_path / name, inputs, *args, **kwargs
    )
    # accelerate allows a process one precision.
    AcceleratorState._reset_state()
