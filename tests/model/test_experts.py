import copy

import comfy.model_management
import pytest
import torch
from comfy.patcher_extension import WrappersMP
from tiny import run
from torch.testing import assert_close

from generaser_core.erase import pair_experts
from generaser_core.errors import GenEraserError
from generaser_core.model.experts import switch_experts


@pytest.fixture
def pair(expert):
    return expert(), expert(role="preserver")


def record_sigmas(model):
    sigmas = []

    def record(executor, x, sigma, *args, **kwargs):
        sigmas.append(round(float(sigma), 4))
        return executor(x, sigma, *args, **kwargs)

    model.add_wrapper(WrappersMP.APPLY_MODEL, record)
    return sigmas


def with_lora(model):
    patched = model.clone()
    assert patched.add_patches({"diffusion_model.head.head.bias": (torch.ones(64),)})
    return patched


def test_the_boundary_itself_is_the_locators_and_each_expert_keeps_its_own_patches(pair):
    high, low = map(record_sigmas, pair)
    model = pair_experts(*pair, boundary=0.9375)
    both = record_sigmas(model)
    run(model)
    assert (high, low) == ([1, 0.9375], [0.8333, 0.625])
    assert both == high + low


def test_a_multistep_solver_keeps_its_history_across_the_switch(expert):
    twins = switch_experts(expert(), expert())
    assert_close(run(twins, sampler="uni_pc", steps=6), run(expert(), sampler="uni_pc", steps=6))


def test_one_expert_is_loaded_at_a_time(pair):
    networks, loaded = [model.model for model in pair], []

    def look(*_):
        present = [patcher.model for patcher in comfy.model_management.loaded_models()]
        loaded.append([network in present for network in networks])

    for network in networks:
        network.diffusion_model.head.register_forward_hook(look)
    model = pair_experts(*pair)
    run(model)
    run(model)
    assert loaded == [[True, False], [True, False], [False, True], [False, True]] * 2


def test_the_source_models_are_unchanged_afterwards(pair):
    def state(model):
        wrappers = {kind: list(keyed) for kind, keyed in model.wrappers.items()}
        return (
            copy.deepcopy(model.model_options),
            wrappers,
            list(model.attachments),
            run(model).tolist(),
        )

    before = [state(model) for model in pair]
    run(pair_experts(*pair), "mc_cfg")
    run(pair_experts(*map(with_lora, pair)))
    assert [state(model) for model in pair] == before


@pytest.mark.parametrize("which", [0, 1])
def test_a_lora_before_the_switch_reaches_its_expert(pair, which):
    patched = [with_lora(model) if i == which else model for i, model in enumerate(pair)]
    assert not torch.allclose(run(pair_experts(*patched)), run(pair_experts(*pair)), atol=0.05)


def test_a_lora_after_the_switch_is_an_error(pair):
    with pytest.raises(GenEraserError, match="before the switch"):
        run(with_lora(pair_experts(*pair)))


@pytest.mark.parametrize(("boundary", "idle"), [(0.1, "Preserver"), (1.1, "Locator")])
def test_it_says_when_the_sigmas_never_cross_the_boundary(pair, caplog, boundary, idle):
    run(pair_experts(*pair, boundary))
    assert f"the {idle} does not run" in caplog.text


def test_swapped_or_unrelated_experts_are_refused(pair, expert):
    with pytest.raises(GenEraserError, match="locator input holds a preserver"):
        pair_experts(*reversed(pair))
    with pytest.raises(GenEraserError, match="do not share a latent space"):
        pair_experts(pair[0], expert("wan2.2", "preserver"))
