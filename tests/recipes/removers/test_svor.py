import pytest
import torch
from comfy.patcher_extension import WrappersMP
from comfy_extras.nodes_easycache import EasyCacheNode
from published import MASK, VIDEO, diamonds, latent, passes_of, run, watch
from safetensors.torch import load_file
from torch.testing import assert_close

from generaser_core.errors import GenEraserError
from generaser_core.model.patch import KEY
from generaser_core.recipes.removers.svor import pack_mask


def test_svor_context_is_blanked_video_then_grey_paint_then_mask(remover):
    first = passes_of(remover("svor"), steps=1)[0]
    inactive, reactive, mask = first.others["vace_context"][:, 0].split([16, 16, 64], dim=1)
    grown = diamonds(MASK)
    assert first.x.shape[1] == 16
    assert_close(inactive, latent((2 * VIDEO - 1) * ~grown[..., None]))
    assert_close(reactive, latent(grown * (128 / 127.5 - 1)))
    assert_close(mask, pack_mask(grown))


def test_svor_mask_has_a_channel_per_pixel_and_the_maximum_of_four_frames():
    cell = [[channel, 2, 2, 4] for channel in range(64)]
    assert pack_mask(MASK)[0].nonzero().tolist() == sorted([[2 * 8 + 5, 0, 1, 1], *cell])


def test_svor_takes_20_steps_on_fun_sigmas(remover):
    times = [p.timestep for p in passes_of(remover("svor"), steps=4, mode="single")]
    assert times == pytest.approx([1000, 909.7, 717.3, 24.4], abs=0.05)
    assert len(passes_of(remover("svor"), steps=0, mode="single")) == 20


def test_svor_guides_at_6_from_the_negative_prompt(remover):
    model = remover("svor")
    passes = watch(model)
    result = run(model, steps=1)
    positive, negative = passes
    assert_close(result, positive.x - (6 * positive.output - 5 * negative.output))
    assert positive.text.shape == negative.text.shape == (1, 512, 4096)
    assert (8 * positive.text[0, :10, 0]).tolist() == [6, 3, 6, 3, 4, 3, 7, 13, 1, 0]
    assert 8 * negative.text[0, 0, 0] == 137


def test_svor_keeps_its_two_passes_apart_in_easycache(remover):
    (model,) = EasyCacheNode.execute(remover("svor"), 1e9, 0.0, 1.0, False).result
    outputs = []

    def record(executor, *args, **kwargs):
        outputs.append(executor(*args, **kwargs))
        return outputs[-1]

    # Under our own key, so that it comes between the guidance and the cache.
    model.add_wrapper_with_key(WrappersMP.DIFFUSION_MODEL, KEY, record)
    computed = watch(model)
    run(model, steps=4)
    assert len(computed) < len(outputs) == 8
    assert not torch.allclose(*outputs[-2:])


@pytest.mark.parametrize("layer", ["vace_blocks.0.before_proj", "time_projection.1", "head.head"])
def test_svor_adds_both_loras_scaled_by_alpha_over_rank(remover, remover_inputs, layer):
    inputs, model = remover_inputs("svor"), remover("svor")
    key, prefix = f"diffusion_model.{layer}.weight", "lora_unet__" + layer.replace(".", "_")
    run(model, steps=1)
    expected = model.backup[key].weight.clone()
    for lora in (load_file(inputs["stage1"]), load_file(inputs["stage2"])):
        up, down = lora[f"{prefix}.lora_up.weight"], lora[f"{prefix}.lora_down.weight"]
        expected += lora[f"{prefix}.alpha"] / 4 * up @ down
    assert_close(model.model.state_dict()[key], expected)
    assert not torch.allclose(expected, model.backup[key].weight, atol=0.01)


def test_svor_refuses_one_stage_twice(remover, remover_inputs):
    with pytest.raises(GenEraserError, match="Both stages are remove_model_stage1"):
        remover("svor", stage2=remover_inputs("svor")["stage1"])
