import pytest
import torch
from comfy.patcher_extension import WrappersMP
from comfy_extras.nodes_easycache import EasyCacheNode
from tiny import random_window, run
from torch.testing import assert_close

from generaser_core.erase import pair_experts
from generaser_core.errors import GenEraserError
from generaser_core.model.patch import KEY


def stock_sampler(node, model, **changes):
    conditioning, latent = random_window()
    inputs = {"model": model, "seed": 0, "steps": 4, "cfg": 1.0, "scheduler": "simple"}
    inputs |= {"positive": conditioning, "negative": conditioning, "sampler_name": "euler"}
    return node("KSampler", **inputs | {"latent_image": {"samples": latent}} | changes)[0][
        "samples"
    ]


def count_blocks(model):
    """The batch size of every pass through the first block."""
    passes = []
    block = model.model.diffusion_model.blocks[0]
    block.register_forward_hook(lambda _, args, output: passes.append(len(output)))
    return passes


@pytest.mark.parametrize("family", ["wan2.1", "wan2.2"])
def test_zero_fusion_equals_the_full_branch(expert, family):
    model = expert(family, fusion="zero")
    assert_close(run(model, "ld_cfg", family), run(model, "single", family), rtol=1e-4, atol=1e-4)


def test_auto_is_what_the_checkpoint_was_trained_for(expert):
    fused, plain = expert(), expert(fusion=None)
    assert torch.equal(run(fused), run(fused, "ld_cfg"))
    assert torch.equal(run(plain), run(plain, "mc_cfg"))
    assert not torch.allclose(run(fused), run(plain), atol=0.1)


@pytest.mark.parametrize("sampler", ["euler", "uni_pc", "heun"])
def test_the_stock_ksampler_gives_what_ours_gives(node, expert, sampler):
    model = pair_experts(expert(), expert(role="preserver"))
    assert torch.equal(
        stock_sampler(node, model, sampler_name=sampler), run(model, sampler=sampler)
    )


def test_a_cfg_above_one_adds_no_work_and_says_so(node, expert, caplog):
    model = expert()
    expected, passes = run(model), count_blocks(model)
    assert torch.equal(stock_sampler(node, model, cfg=8.0), expected)
    assert passes == [1] * 3 * 4
    assert "cfg 8 has no effect" in caplog.text


@pytest.mark.parametrize("socket", ["positive", "negative"])
def test_conditioning_from_elsewhere_names_the_fix(node, expert, socket):
    with pytest.raises(GenEraserError, match=f"{socket} conditioning.*GenEraser Conditioner"):
        stock_sampler(node, expert(), cfg=2.0, **{socket: [[torch.zeros(1, 5, 16), {}]]})


def test_a_latent_from_elsewhere_names_the_fix(node, expert):
    with pytest.raises(GenEraserError, match="latent output of the same"):
        stock_sampler(node, expert(), latent_image={"samples": torch.zeros(1, 16, 2, 8, 8)})


def test_another_packs_block_patch_runs_for_each_branch(expert):
    model, seen = expert(), []
    expected = run(model)

    def patch(args, host):
        seen.append(len(args["img"]))
        return host["original_block"](args)

    model.set_model_patch_replace(patch, "dit", "double_block", 1)
    assert torch.equal(run(model), expected)
    assert seen == [1] * 3 * 4


def test_easycache_keeps_the_branches_of_mc_cfg_apart(expert):
    (model,) = EasyCacheNode.execute(expert(fusion=None), 1e9, 0.0, 1.0, False).result
    computed, outputs = count_blocks(model), []

    def record(executor, *args, **kwargs):
        outputs.append(executor(*args, **kwargs))
        return outputs[-1]

    model.add_wrapper_with_key(WrappersMP.DIFFUSION_MODEL, KEY, record)
    run(model)
    assert len(computed) < len(outputs) == 3 * 4
    assert not torch.allclose(*outputs[-2:])


def test_ld_cfg_without_fusion_weights_stops_before_sampling(expert):
    locator = expert()
    passes = count_blocks(locator)
    with pytest.raises(GenEraserError, match=r"this preserver has none.*auto or mc_cfg"):
        run(pair_experts(locator, expert(role="preserver", fusion=None)), "ld_cfg")
    assert not passes
