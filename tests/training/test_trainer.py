import shutil

import cv2
import numpy as np
import pytest
import skimage.data
import torch

from generaser_core import erase
from generaser_core.cli import main
from generaser_core.errors import GenEraserError
from generaser_core.host import PACK
from generaser_core.model.checkpoint import read_checkpoint
from generaser_core.recipes.loading import NANO
from generaser_core.shot.read import read_clip, read_masks
from generaser_core.training.config import read_config
from generaser_core.training.trainer import Run, draw_sigmas, train

STAGE = "steps = 4\nbatch = 2\nlearning_rate = 1e-2\nimperfect = 0.5\nsunlit = 0.5\n"
CONFIG = f"""
output = "run"
photos = "photos"
save_every = 2
network = {{ dim = 24, ffn_dim = 24, num_heads = 2, num_layers = 1 }}
[base]\n{STAGE}[locator]\n{STAGE}[preserver]\n{STAGE}[fusion]\n{STAGE}"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    (folder / "photos").mkdir()
    cv2.imwrite(str(folder / "photos" / "coffee.png"), skimage.data.coffee())
    (folder / "tiny.toml").write_text(CONFIG)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(["train", "tiny.toml"]) == 0
    return folder


def weights(folder, name):
    return read_checkpoint(folder / "run" / f"{name}.safetensors")[1]


@pytest.mark.parametrize("role", ["locator", "preserver"])
def test_stage_two_trains_the_fusion_maps_and_nothing_else(trained, role):
    before, after = weights(trained, f"{role}-stage1"), weights(trained, role)
    assert before["head.head.weight"].any()
    assert all(torch.equal(after.pop(key), weight) for key, weight in before.items())
    assert set(after) == {"fusion.0.mask.weight", "fusion.0.text.weight"}
    assert all(weight.any() for weight in after.values())


def test_a_training_run_loads_as_a_model(trained):
    model, _ = erase.load_by_name(str(trained / "run"))
    assert hasattr(model.model.diffusion_model, "fusion")


def test_an_interrupted_run_ends_where_an_unbroken_one_does(trained, tmp_path, monkeypatch):
    shutil.copytree(trained / "photos", tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    config, advance, steps = read_config(trained / "tiny.toml"), Run._advance, []

    def crash_once(run):
        steps.append(run.step)
        if len(steps) == 8:
            raise KeyboardInterrupt
        return advance(run)

    monkeypatch.setattr(Run, "_advance", crash_once)
    with pytest.raises(KeyboardInterrupt):
        train(config)
    train(config)
    assert steps[:10] == [0, 1, 2, 3, 0, 1, 2, 3, 2, 3]
    torch.testing.assert_close(weights(tmp_path, "preserver"), weights(trained, "preserver"))


def test_each_expert_trains_on_its_own_noise_range():
    rng = np.random.default_rng(0)
    high, low = (draw_sigmas(rng, 2000, role, 0.875, 5) for role in ("locator", "preserver"))
    assert 0 < low.min() < 0.05
    assert 0.87 < low.max() < 0.875 <= high.min() < 0.88
    assert 0.99 < high.max() <= 1


def test_a_misspelt_key_is_named(tmp_path):
    (tmp_path / "bad.toml").write_text("sede = 1\n" + CONFIG)
    with pytest.raises(GenEraserError, match="sede"):
        read_config(tmp_path / "bad.toml")


def test_the_shipped_config_describes_the_shipped_weights():
    network = dict(read_config(PACK / "configs" / "nano.toml").network)
    assert (
        network.items()
        <= dict(read_checkpoint(NANO / "locator.safetensors")[0].transformer).items()
    )


def test_synth_writes_pairs_that_differ_under_the_mask(trained, tmp_path):
    assert main(["synth", str(tmp_path), "--photos", str(trained / "photos"), "--count", "1"]) == 0
    source, clean = (
        np.stack(read_clip(tmp_path / p / "00000.mp4").frames) for p in ("FG_BG", "BG")
    )
    mask = np.stack(read_masks(tmp_path / "MASK" / "00000.mp4"))
    difference = np.abs(source.astype(int) - clean)
    assert difference[mask].mean() > 5 * difference[~mask].mean()
