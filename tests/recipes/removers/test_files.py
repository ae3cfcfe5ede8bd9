"""Every tensor of every file is accounted for."""

from itertools import permutations
from pathlib import Path

import comfy.sd
import published
import pytest
import tiny
import torch
from comfy.utils import load_torch_file
from published import BASES, FILES, FULL, NAMES, run, save

from generaser_core.errors import GenEraserError
from generaser_core.recipes.catalogue import BY_NAME


def last_file(name):
    return list(FILES[name])[-1]


@pytest.mark.parametrize(
    ("name", "key", "fault"),
    [
        ("svor", "lora_unet__blocks_7_ffn_0.alpha", "matching nothing"),
        ("svor", "lora_unet__head_head.lora_up.weight", "missing"),
        ("svor", "lora_unet__head_head.lora_down.weight", "missing"),
        ("svor", "lora_unet__blocks_1_ffn_0.lora_up.weight", "of the wrong shape"),
        ("rose", "ref_conv.weight", "matching nothing"),
        ("rose", "blocks.1.cross_attn.k_img.bias", "missing"),
        ("rose", "patch_embedding.weight", "of the wrong shape"),
        ("effecterase", "blocks.0.gate", "matching nothing"),
        ("effecterase", "task_fg_tokenizer.mlp2.fc1.bias", "missing"),
        ("effecterase", "remove_condition_adapter.proj.weight", "of the wrong shape"),
        ("minimax", "blocks.0.norm2.weight", "matching nothing"),
        ("minimax", "patch_embedding.bias", "missing"),
        ("minimax", "patch_embedding.weight", "of the wrong shape"),
    ],
)
def test_a_stray_missing_or_misshapen_tensor_is_named(
    remover, remover_inputs, tmp_path, name, key, fault
):
    weights = load_torch_file(str(remover_inputs(name)[last_file(name)])) | {key: torch.ones(3, 3)}
    if fault == "missing":
        del weights[key]
    with pytest.raises(GenEraserError, match=rf"bad\.pt is not .*1 {fault}, such as {key}"):
        remover(name, **{last_file(name): save(tmp_path / "bad.pt", weights)})


@pytest.mark.parametrize(("name", "other"), list(permutations(NAMES, 2)))
def test_another_removers_file_is_recognised(remover, remover_inputs, name, other):
    path, likeness = remover_inputs(other)[last_file(other)], BY_NAME[other].family
    with pytest.raises(GenEraserError, match=rf"{path.name} is not .*looks like [^.]*{likeness}"):
        remover(name, **{last_file(name): path})


@pytest.mark.parametrize("name", NAMES)
def test_a_truncated_or_empty_file_is_named(remover, remover_inputs, tmp_path, name):
    whole = remover_inputs(name)[last_file(name)]
    cut = tmp_path / whole.name
    cut.write_bytes(whole.read_bytes()[:-100])
    for path in (cut, save(tmp_path / "empty.safetensors", {})):
        with pytest.raises(GenEraserError, match=path.name):
            remover(name, **{last_file(name): path})


def test_a_pickle_runs_no_code(remover, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(GenEraserError, match=r"code\.ckpt cannot be loaded"):
        remover("effecterase", weights=save(tmp_path / "code.ckpt", {"weight": Touch()}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("name", "needed"), [("svor", "vace_1.3B"), ("effecterase", "inp_1.3B")])
def test_a_wrong_base_names_the_right_one(remover, remover_inputs, name, needed):
    (other,) = set(BASES) - {name}
    for base in (remover_inputs(other)["base"], remover(name), remover("rose")):
        with pytest.raises(GenEraserError, match=f"Wrong base.*{needed}"):
            remover(name, base=base)


def test_a_wrong_text_encoder_is_refused(remover):
    with pytest.raises(GenEraserError, match="Wrong text encoder"):
        remover("rose", clip=tiny.WordLengths())


@pytest.mark.parametrize("name", BASES)
def test_a_base_may_be_fp8_or_carry_a_lora(remover, name):
    exact = run(remover(name), mode="single")
    fp8 = published.base_model(BASES[name], dtype=torch.float8_e4m3fn)
    assert 0 < torch.dist(run(remover(name, base=fp8), mode="single"), exact) < 0.2 * exact.norm()
    lora = {"diffusion_model.head.head.diff_b": torch.ones(64)}
    base, _ = comfy.sd.load_lora_for_models(published.base_model(BASES[name]), None, lora, 1, 0)
    assert (run(remover(name, base=base), mode="single") - exact).mean() < -0.5


@pytest.mark.parametrize(
    ("name", "parameters", "patched"),
    [
        ("svor", 2_153_972_032, 472),
        ("rose", 1_564_428_608, 0),
        ("effecterase", 1_564_428_608, 362),
        ("minimax", 1_127_055_424, 0),
    ],
)
def test_a_full_size_skeleton_loads(tmp_path, name, parameters, patched):
    """Meta tensors have keys and shapes only. The counts are those of the authors' classes."""
    inputs = {key: save(tmp_path / f"{key}.pt", keys(FULL)) for key, keys in FILES[name].items()}
    parts = {"clip": published.UMT5, "clip_vision": published.clip_vision()}
    with torch.device("meta"):
        if name in BASES:
            parts["base"] = comfy.sd.load_diffusion_model_state_dict(BASES[name](FULL))
        model = BY_NAME[name].load(**inputs, **{key: parts[key] for key in BY_NAME[name].parts})
    dit = model.model.diffusion_model
    assert (dit.num_heads, dit.num_layers) == (12, 30)
    assert (sum(p.numel() for p in dit.parameters()), len(model.patches)) == (parameters, patched)
