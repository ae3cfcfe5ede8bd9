"""The qualities, what steps share, and the host's own ways to save time."""

import published
import pytest
import tiny
import torch
from comfy.ldm.modules.attention import attention_pytorch
from comfy_api.torch_helpers import set_torch_compile_wrapper
from comfy_extras.nodes_context_windows import ContextWindowsManualNode
from comfy_extras.nodes_easycache import EasyCacheNode, LazyCacheNode
from comfy_extras.nodes_torch_compile import skip_torch_compile_dict
from torch.testing import assert_close

from generaser_core.erase import pair_experts
from generaser_core.model.branches import Branch, Conditions
from generaser_core.model.guidance import Guidance
from generaser_core.model.patch import to_conditioning
from generaser_core.recipes import nano as nano_recipe
from generaser_core.recipes.base import Recipe
from generaser_core.recipes.loading import NANO, load_folder, recipe_of
from generaser_core.recipes.quality import Shortcuts
from generaser_core.sampling import Conditioned, Sampling, sample


def blocks_run(model):
    """The output's shape, for every pass through the first block."""
    shapes = []
    block = model.model.diffusion_model.blocks[0]
    block.register_forward_hook(lambda _, args, output: shapes.append(output.shape))
    return shapes


@pytest.fixture
def nano():
    return load_folder(NANO)


def nano_conditions(model):
    frame = torch.rand(1, 3, 1, 16, 24, generator=torch.Generator().manual_seed(0))
    text = recipe_of(model).embed_text("shadow", None)
    pooled = torch.cat([frame / 2, frame / 4, frame[:, :1]], dim=1)
    return Conditions(frame, (frame[:, :1] > 0.9).float(), pooled, *text)


@torch.inference_mode()
def run_nano(model, **settings):
    given = nano_conditions(model)
    window = Conditioned(to_conditioning({"nano": given._asdict()}), 0 * given.reference)
    return sample(model, window, Sampling(**settings))


@pytest.mark.parametrize(
    ("settings", "passes"),
    [
        ({"quality": "reference"}, (3 * 17, 3 * 23)),
        ({}, (1, 1)),
        ({"guidance": Guidance("ld_cfg"), "steps": 4}, (3 * 2, 3 * 2)),
        ({"quality": "draft"}, (1, 0)),
    ],
)
def test_nano_takes_its_qualitys_shortcuts_unless_told_otherwise(nano, caplog, settings, passes):
    run_by = [blocks_run(expert) for expert in nano]
    run_nano(pair_experts(*nano), **settings)
    assert tuple(map(len, run_by)) == passes
    assert "does not run" not in caplog.text


@pytest.mark.parametrize("name", published.NAMES)
def test_a_model_that_was_not_measured_takes_shortcuts_in_draft_only(remover, name):
    recipe = recipe_of(remover(name))
    assert recipe.shortcuts("standard") == recipe.shortcuts("reference") == Shortcuts()
    assert recipe.shortcuts("draft").tight_crop


def test_nanos_clues_are_worked_out_once_for_all_branches_steps_and_experts(nano, monkeypatch):
    calls, clues = [], nano_recipe.clues
    monkeypatch.setattr(nano_recipe, "clues", lambda *video: calls.append(1) or clues(*video))
    run_nano(pair_experts(*nano), quality="reference", steps=3)
    assert len(calls) == 1


def test_the_text_branch_has_no_clues_in_training_either(nano):
    recipe, given = recipe_of(nano[0]), nano_conditions(nano[0])
    assert recipe.clues(given).any()
    assert not recipe.clues(given.seen_by(Branch.TEXT)).any()


@torch.inference_mode()
def test_without_a_prompt_mc_cfg_drops_the_mask_branch_and_gives_the_same(expert):
    model, given, results = expert(fusion=None), tiny.random_conditions(), []
    passes = blocks_run(model)
    for text in (given.empty_text, given.empty_text + 1e-6):
        conditioning = to_conditioning({"wan2.1": given._replace(text=text)._asdict()})
        window = Conditioned(conditioning, 0 * given.reference)
        results.append(sample(model, window, Sampling(steps=1)))
    assert len(passes) == 2 + 3
    assert_close(*results, rtol=1e-4, atol=1e-4)


def test_a_prompt_is_embedded_once_for_all_windows(expert):
    recipe, clip, asked = recipe_of(expert()), tiny.WordLengths(), []
    clip.tokenize = lambda text: asked.append(text) or [len(text)]
    first, again, other = (recipe.embed_text(p, clip)[0] for p in ("a box", "a box", "a ball"))
    assert asked == ["a box", "", "a ball", ""]
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_between_refreshes_the_last_correction_is_added_to_one_pass(remover, monkeypatch):
    monkeypatch.setattr(Recipe, "draft", Shortcuts(refresh=2))
    model = remover("svor")
    passes = published.watch(model)
    result = published.run(model, steps=3, quality="draft")
    first, negative, second, third, last_negative = passes
    velocity = second.output + 5 * (first.output - negative.output)
    step = (third.timestep - second.timestep) / 1000
    assert_close(third.x, second.x + step * velocity, rtol=1e-4, atol=1e-4)
    velocity = 6 * third.output - 5 * last_negative.output
    assert_close(result, third.x - third.timestep / 1000 * velocity, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("mode", "refreshing"), [("ld_cfg", 4), ("mc_cfg", 3)])
def test_each_expert_makes_its_own_correction(expert, monkeypatch, mode, refreshing):
    monkeypatch.setattr(Recipe, "draft", Shortcuts(refresh=9))
    experts = expert(), expert(role="preserver")
    run_by = [blocks_run(one) for one in experts]
    tiny.run(pair_experts(*experts), mode, quality="draft")
    assert [len(passes) for passes in run_by] == [refreshing + 1] * 2


def test_each_context_window_has_its_own_correction(expert, monkeypatch):
    monkeypatch.setattr(Recipe, "draft", Shortcuts(refresh=9))
    (model,) = ContextWindowsManualNode.execute(
        expert(), 2, 1, "standard_static", 1, False, "pyramid", 2, False
    ).result
    drafted = tiny.run(model, steps=1, quality="draft")
    assert_close(drafted, tiny.run(model, steps=1), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("cache", [EasyCacheNode, LazyCacheNode])
def test_the_hosts_caches_skip_steps_of_a_draft_and_of_nano(expert, nano, cache):
    for model, run in ((expert(), tiny.run), (nano[0], run_nano)):
        passes = blocks_run(model)
        run(model, steps=8, quality="draft")
        uncached = len(passes)
        (cached,) = cache.execute(model, 1e9, 0.0, 1.0, False).result
        assert run(cached, steps=8, quality="draft").isfinite().all()
        assert 0 < len(passes) - uncached < uncached


def test_a_chosen_attention_back_end_serves_every_pass_of_a_draft(expert):
    model, calls = expert(), []
    passes = blocks_run(model)

    def attention(_, *args, **kwargs):
        calls.append(1)
        return attention_pytorch(*args, **kwargs)

    model.model_options["transformer_options"]["optimized_attention_override"] = attention
    tiny.run(model, quality="draft")
    assert len(calls) == 2 * tiny.SIZES.num_layers * len(passes)


def test_torch_compile_takes_each_kind_of_pass_whole_and_never_one_for_another(expert):
    model, graphs = expert(), []
    compiled = model.clone()
    set_torch_compile_wrapper(
        compiled,
        lambda graph, *_, **__: graphs.append(graph) or graph.forward,
        options={"guard_filter_fn": skip_torch_compile_dict},
    )
    assert_close(*(tiny.run(m, steps=2, quality="draft") for m in (compiled, model)))
    # Unguided and guided on every token, then unguided on the chosen ones.
    assert len(graphs) == 3
