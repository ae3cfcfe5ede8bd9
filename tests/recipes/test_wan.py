from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from footage import walk
from torch.testing import assert_close

from generaser_core import erase
from generaser_core.errors import GenEraserError
from generaser_core.painter import Eraser
from generaser_core.recipes.loading import recipe_of
from generaser_core.recipes.nano import pixel_vae
from generaser_core.recipes.wan import fold_mask
from generaser_core.sampling import Sampling


def test_an_object_seen_in_one_frame_survives_in_the_folded_mask():
    mask = torch.zeros(9, 16, 16)
    mask[0, :8, :8] = mask[6, 8:, 8:] = 1
    folded = fold_mask(mask, 8)
    assert folded.shape == (1, 4, 3, 2, 2)
    assert folded[0].nonzero().tolist() == sorted([[c, 0, 0, 0] for c in range(4)] + [[1, 2, 1, 1]])


def test_the_masked_video_is_blanked_to_zero_and_normalised(expert):
    clip, vae, model = walk(5, (64, 96), speed=1), tiny.vae("wan2.1"), expert()
    video, mask = torch.tensor(np.stack(clip.source)) / 255, torch.tensor(np.stack(clip.masks))
    _, _, masked = recipe_of(model).encode(video, mask, vae)
    signed = (np.stack(clip.source) / 127.5 - 1) * ~np.stack(clip.masks)[..., None]
    expected = model.model.process_latent_in(vae.encode(torch.tensor(signed + 1).float() / 2))
    assert_close(masked, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("family", "frames"), [("wan2.1", 1), ("wan2.1", 6), ("wan2.2", 7)])
def test_any_frame_count_goes_through_whole(expert, monkeypatch, family, frames):
    clip, model = walk(frames), expert(family)
    recipe = type(recipe_of(model))
    monkeypatch.setattr(recipe, "canvas", replace(recipe.canvas, area=64 * 32))
    eraser = Eraser(model, tiny.vae(family), "a box", tiny.WordLengths())
    results = erase.erase_frames(eraser, clip.source, clip.masks, Sampling(steps=2))
    assert [frame.shape for frame in results] == [(112, 192, 3)] * frames


@pytest.mark.parametrize("make_vae", [lambda: tiny.vae("wan2.2"), pixel_vae])
def test_a_wrong_vae_names_the_right_one(expert, make_vae):
    with pytest.raises(GenEraserError, match=r"Wrong VAE.*16 channels.*wan_2\.1_vae"):
        Eraser(expert(), make_vae())


def test_the_empty_text_is_padded_to_the_prompts_length(expert):
    text, empty = recipe_of(expert()).embed_text("a red box", tiny.WordLengths())
    assert (8 * text[0, :, 0]).tolist() == [1, 3, 3, 1]
    assert (8 * empty[0, :, 0]).tolist() == [1, 0, 0, 0]
    with pytest.raises(GenEraserError, match="Connect a CLIP"):
        recipe_of(expert()).embed_text("a red box", None)
