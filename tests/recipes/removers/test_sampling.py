"""Guidance, prompts and mixed pairs."""

from itertools import permutations

import pytest
import tiny
import torch
from published import NAMES, conditioned, passes_of, run, watch
from torch.testing import assert_close

from generaser_core.erase import pair_experts
from generaser_core.errors import GenEraserError
from generaser_core.recipes.loading import NANO, load_folder


@pytest.mark.parametrize("name", NAMES)
def test_a_prompt_has_no_effect_and_that_is_said(remover, caplog, name):
    model = remover(name)
    plain = run(model)
    assert "no effect" not in caplog.text
    assert torch.equal(run(model, window=conditioned(model, "the red box")), plain)
    assert "The prompt has no effect" in caplog.text


@pytest.mark.parametrize("mode", ["ld_cfg", "mc_cfg"])
def test_guidance_that_a_remover_was_not_trained_for_is_refused(remover, expert, mode):
    model = pair_experts(expert(), remover("rose"))
    with pytest.raises(GenEraserError, match=f"ROSE was not trained for {mode}"):
        run(model, mode=mode, window=conditioned(model, clip=tiny.WordLengths()))


def test_scales_that_nothing_reads_are_reported(remover, caplog):
    run(remover("minimax"), scales=(3, 1.5))
    assert "mask_scale and text_scale have no effect" in caplog.text


@pytest.mark.parametrize(("first", "second"), list(permutations(NAMES, 2)))
def test_a_pair_runs_on_the_locators_sigmas_with_each_experts_own_inputs(remover, first, second):
    def inputs(one_pass):
        tensors = one_pass.x[:, 16:], one_pass.text, one_pass.image
        return *tensors, one_pass.others["vace_context"] if second == "svor" else None

    locator_alone = passes_of(remover(first), steps=3)
    preserver_alone = passes_of(remover(second), steps=1)
    locator, preserver = remover(first), remover(second)
    high, low = watch(locator), watch(preserver)
    run(pair_experts(locator, preserver, boundary=0.8), steps=3)

    assert_close([p.output for p in high], [p.output for p in locator_alone if p.timestep >= 800])
    assert_close(list(map(inputs, low)), list(map(inputs, preserver_alone)))
    assert low[0].timestep == pytest.approx(locator_alone[-1].timestep, abs=1)
    assert_close(low[0].x[:, :16], locator_alone[-1].x[:, :16])


def test_a_generaser_locator_pairs_with_a_public_preserver(remover, expert, caplog):
    locator, preserver = expert(), remover("rose")
    high, low = watch(locator), watch(preserver)
    model = pair_experts(locator, preserver)
    run(model, steps=4, window=conditioned(model, "a box", clip=tiny.WordLengths()))
    assert [tuple(p.x.shape[:2]) for p in high + low] == [(3, 52)] * 2 + [(1, 36)] * 2
    assert "no effect on ROSE:" in caplog.text


def test_a_pair_needs_one_latent_space_and_conditioning_for_both(remover):
    with pytest.raises(GenEraserError, match=r"\(nano\).*\(ROSE\) do not share a latent space"):
        pair_experts(load_folder(NANO)[0], remover("rose"))
    locator = remover("svor")
    passes = watch(locator)
    with pytest.raises(GenEraserError, match="not made for this ROSE model"):
        run(pair_experts(locator, remover("rose")), window=conditioned(locator))
    assert not passes


@pytest.mark.parametrize("name", ["svor", "rose"])
def test_the_stock_ksampler_gives_the_same_on_the_normal_scheduler(node, remover, name):
    model = remover(name)
    conditioning, latent = conditioned(model)
    inputs = {
        "positive": conditioning,
        "negative": conditioning,
        "latent_image": {"samples": latent},
    }
    inputs |= {"seed": 0, "steps": 2, "cfg": 1.0, "sampler_name": "euler", "scheduler": "normal"}
    (stock,) = node("KSampler", model=model, **inputs)
    assert_close(model.model.process_latent_in(stock["samples"]), run(model))
