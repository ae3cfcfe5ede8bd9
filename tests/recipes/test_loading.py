import comfy.sd
import pytest
import torch
from safetensors.torch import save_file
from tiny import SIZES, random_expert

from generaser_core.errors import GenEraserError
from generaser_core.model.checkpoint import save_checkpoint
from generaser_core.recipes.loading import NANO, load_expert, recipe_of


def test_every_weight_arrives(checkpoint):
    model = load_expert(checkpoint("wan2.2", "preserver"))
    config, weights = random_expert("wan2.2", "preserver")
    assert recipe_of(model).config == config
    torch.testing.assert_close(dict(model.model.diffusion_model.state_dict()), weights)


@pytest.mark.parametrize("keep", [0, 5, 1000, -10])
def test_a_truncated_file_is_named(checkpoint, keep):
    path = checkpoint()
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(GenEraserError, match=r"expert\.safetensors is not a GenEraser checkpoint"):
        load_expert(path)


def test_a_pickle_is_not_opened(tmp_path):
    torch.save({"weight": torch.ones(1)}, tmp_path / "other.ckpt")
    with pytest.raises(GenEraserError, match="cannot be read as safetensors"):
        load_expert(tmp_path / "other.ckpt")


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        (None, "may be a stock Wan model"),
        ({"generaser.format": "3"}, "format 3.*Update the pack"),
        ({"generaser.format": "1", "generaser.config": "{}"}, "damaged configuration"),
    ],
)
def test_other_safetensors_are_told_apart(tmp_path, metadata, message):
    save_file({"weight": torch.ones(1)}, tmp_path / "other.safetensors", metadata)
    with pytest.raises(GenEraserError, match=message):
        load_expert(tmp_path / "other.safetensors")


@pytest.mark.parametrize(
    ("key", "tensor"),
    [("fusion.1.text.weight", None), ("stray", torch.ones(1)), ("head.head.bias", torch.ones(3))],
)
def test_a_missing_stray_or_misshapen_tensor_is_named(tmp_path, key, tensor):
    config, weights = random_expert()
    weights = {k: v for k, v in (weights | {key: tensor}).items() if v is not None}
    save_checkpoint(tmp_path / "bad.safetensors", config, weights)
    with pytest.raises(GenEraserError, match=key):
        load_expert(tmp_path / "bad.safetensors")


def test_a_model_from_the_stock_loader_is_refused():
    metadata = {"config": f'{{"transformer": {SIZES.model_dump_json()}}}'}
    stock = comfy.sd.load_diffusion_model_state_dict(random_expert()[1], metadata=metadata)
    with pytest.raises(GenEraserError, match="GenEraser Loader"):
        recipe_of(stock)


def test_nano_is_within_its_size_limit():
    assert 0 < sum(file.stat().st_size for file in NANO.iterdir()) <= 20e6
