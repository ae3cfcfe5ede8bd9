from dataclasses import replace

import published
import pytest
import tiny
import torch
from comfy.ldm.modules.attention import attention_pytorch
from torch.testing import assert_close

from generaser_core.model import focus, patch
from generaser_core.model.focus import find_focus
from generaser_core.model.patch import to_conditioning
from generaser_core.recipes import nano
from generaser_core.recipes.loading import NANO, load_folder, recipe_of
from generaser_core.sampling import Conditioned, Sampling, sample

PATCH = (1, 2, 2)


def chosen(clean, mask):
    """The tokens of a 5x12x12 grid, as a map."""
    found = find_focus(clean, torch.zeros_like(clean), mask, PATCH)
    tokens = found.cells[:, 0, :, ::2, ::2]
    assert torch.equal(tokens.flatten(1).nonzero()[:, 1], found.tokens.flatten())
    return tokens


@pytest.fixture
def noise():
    return 0.05 * torch.randn(1, 16, 5, 24, 24, generator=torch.Generator().manual_seed(0))


def test_the_focus_is_the_mask_and_a_detached_change_with_their_surroundings(noise):
    mask, expected = torch.zeros(1, 4, 5, 24, 24), torch.zeros(1, 5, 12, 12, dtype=torch.bool)
    mask[0, 3, 0, 0, 0] = 1 / 64
    noise[..., 3, 16:18, 16:18] = 0.3
    expected[0, :2, :3, :3] = expected[0, 2:, 6:11, 6:11] = True
    assert torch.equal(chosen(noise, mask), expected)


def test_a_change_over_most_of_the_picture_is_still_found(noise):
    noise[..., :16] += 0.3
    assert chosen(noise, torch.zeros_like(noise)).all(dim=2)[0, 0].tolist() == [1] * 10 + [0] * 2


def test_each_item_of_a_batch_has_its_own_tokens(noise):
    clean = torch.cat([noise, noise])
    clean[0, :, 0, :2, :2] = clean[1, :, 2, 12:14, 12:14] = 1
    tokens = chosen(clean, torch.zeros_like(clean))
    assert tokens[0, :2, :3, :3].all()
    assert tokens[1, 1:4, 4:9, 4:9].all()
    assert tokens.flatten(1).sum(dim=1).tolist() == [75, 75]


@pytest.fixture(params=["nano", "wan2.1", "wan2.2", *published.NAMES])
def model_and_window(request, expert, remover):
    name = request.param
    if name in published.NAMES:
        model = remover(name)
        return model, published.conditioned(model)
    if name == "nano":
        model = load_folder(NANO)[0]
        generator = torch.Generator().manual_seed(0)
        video = torch.rand(2, 10, 1, 16, 40, generator=generator).split([3, 7], dim=1)
        mask = torch.zeros(2, 1, 1, 16, 40)
        mask[0, ..., :8, :16] = mask[1, ..., 8:, 24:] = 1
        text, empty = recipe_of(model).embed_text("shadow", None)
        inputs = {"reference": video[0], "masked": video[1], "text": text, "empty_text": empty}
    else:
        model, inputs = expert(name), tiny.random_conditions(name)._asdict()
        mask = torch.zeros_like(inputs["mask"])
        mask[:, :, 1:, 2:, 1:3] = 1
    conditioning = to_conditioning({name: inputs | {"mask": mask}})
    return model, Conditioned(conditioning, 0 * inputs["reference"])


@torch.inference_mode()
def test_a_focused_step_is_a_whole_one_in_which_only_the_chosen_tokens_are_heard(
    model_and_window, monkeypatch
):
    model, window = model_and_window
    monkeypatch.setattr(focus, "SURROUNDINGS", (0, 0, 0))
    monkeypatch.setattr(focus, "FAINTEST", 1e9)
    # Outside the DiT, nano blends each token with neighbours that the surroundings would hold.
    monkeypatch.setattr(nano, "_between_tokens", lambda maps: maps)
    recipe, lengths = recipe_of(model), []
    shortcuts = replace(recipe.draft, steps=3, guided=True, focus_below=0.99)
    monkeypatch.setattr(type(recipe), "draft", shortcuts)
    block = model.model.diffusion_model.blocks[0]
    hook = block.register_forward_hook(lambda _, args, output: lengths.append(output.shape[1]))
    focused = sample(model, window, Sampling(quality="draft"))
    hook.remove()
    assert lengths[-1] < lengths[0]

    def whole_with_the_rest_muted(executor, *args, **kwargs):
        tokens = kwargs.get(focus.TOKENS)

        def attention(_, q, k, v, **others):
            if tokens is not None and k.shape[1] == lengths[0]:
                k, v = (x[torch.arange(len(x))[:, None], tokens] for x in (k, v))
            return attention_pytorch(q, k, v, **others)

        return executor(
            *args[:-1], args[-1] | {"optimized_attention_override": attention}, **kwargs
        )

    monkeypatch.setattr(patch, "run_focused", whole_with_the_rest_muted)
    expected = sample(model, window, Sampling(quality="draft"))
    assert_close(focused, expected, rtol=1e-3, atol=1e-3)
