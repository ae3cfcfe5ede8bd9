import shutil
from collections import Counter

import pytest
import tiny
import torch
from pairs import write_triplet
from runs import load_umt5
from torch.testing import assert_close

from generaser_core.errors import GenEraserError
from generaser_core.recipes.catalogue import PART_LOADERS
from generaser_core.training.augment import cut
from generaser_core.training.cache import Entry
from generaser_core.training.jobs import all_jobs
from generaser_core.training.mixture import Mixture
from generaser_core.training.processes import join_processes
from generaser_core.training.triplets import read_triplet
from generaser_core.training.wan_task import WanTask


def filled(config):
    return WanTask(config, join_processes(config))


@pytest.fixture
def own_data(configure, inputs, tmp_path):
    for name in ("vor", "rose"):
        shutil.copytree(inputs / name, tmp_path / name)
    return configure("wan2.1", data=tmp_path)


def test_the_cache_holds_what_the_recipe_makes_when_it_erases(configure):
    config = configure("wan2.1")
    task = filled(config)
    (entry,), recipe, vae = (
        task.data_sets["vor"],
        task.recipe(all_jobs(config)[0]),
        tiny.vae("wan2.1"),
    )
    source, mask, clean = map(torch.from_numpy, cut(read_triplet(entry.triplet), (32, 32), 5))
    with torch.inference_mode():
        video, target = recipe.encode(source, mask, vae), recipe.to_latent(clean, vae)
    text = recipe.embed_text("Erase: a white box.", load_umt5(None))
    plain = entry.example(0)
    assert_close([*plain.conditions, plain.clean], [*video, *text, target], atol=1e-4, rtol=1e-3)
    assert not torch.equal(entry.example(1).clean, plain.clean)


def test_only_what_changed_is_encoded_again(own_data, tmp_path, monkeypatch):
    before = filled(own_data).data_sets
    with monkeypatch.context() as patch:
        patch.delitem(PART_LOADERS, "vae")
        patch.delitem(PART_LOADERS, "clip")
        assert filled(own_data).data_sets == before
    write_triplet(tmp_path / "vor", "a", seed=5, text="a crate")
    after = filled(own_data).data_sets
    assert after["rose"] == before["rose"]
    old, new = (sets["vor"][0].example(0) for sets in (before, after))
    assert not torch.equal(old.clean, new.clean)
    assert not torch.equal(old.conditions.text, new.conditions.text)


def test_broken_triplets_are_named_counted_and_left_out(own_data, tmp_path, caplog):
    vor = tmp_path / "vor"
    for name in ("cut", "maskless", "wordless"):
        write_triplet(vor, name)
    (vor / "BG" / "cut.mp4").write_bytes(b"")
    (vor / "MASK" / "maskless.mp4").unlink()
    (vor / "TEXT" / "wordless.json").unlink()
    assert [entry.triplet.name for entry in filled(own_data).data_sets["vor"]] == ["a"]
    assert "vor: 1 sound triplets, 3 broken" in caplog.text
    lines = (own_data.output / "broken.txt").read_text().splitlines()
    assert sorted(line.split(":")[0] for line in lines) == [
        "vor/cut",
        "vor/maskless",
        "vor/wordless",
    ]


def test_a_data_set_without_text_is_told_to_be_captioned(own_data, tmp_path):
    shutil.rmtree(tmp_path / "rose" / "Shadow" / "TEXT")
    with pytest.raises(GenEraserError, match=r"Every triplet of rose.*generaser caption"):
        filled(own_data)


def test_a_mixture_is_balanced_and_shows_every_version_of_every_triplet():
    large, small = ([Entry(f"{n}/{i}", "", "ab", "", "") for i in range(n)] for n in (12, 3))
    draws = Counter(map(Mixture([(large, 1), (small, 1)], seed=(0, 1)).draw, range(48)))
    assert [draws[entry, version] for entry in large for version in (0, 1)] == [1] * 24
    assert [draws[entry, version] for entry in small for version in (0, 1)] == [4] * 6
