import pytest
import torch
from footage import walk
from published import MASK, VAE, VIDEO, conditioned, latent, passes_of
from torch.testing import assert_close

from generaser_core import erase
from generaser_core.finish.composite import Finisher
from generaser_core.painter import Eraser
from generaser_core.recipes.removers.rose import Rose
from generaser_core.sampling import Sampling
from generaser_core.shot.plan import Canvas
from generaser_core.shot.shot import Shot


def test_rose_reads_noise_then_a_keep_mask_then_the_unmasked_video(remover):
    model, mask = remover("rose"), MASK.clone()
    # The resize looks at the middle four pixels of a cell only, and so misses MASK's lone pixel.
    mask[0, 3, 3] = True
    (only,) = passes_of(model, steps=1, window=conditioned(model, mask=mask))
    _, keep, video = only.x.split([16, 4, 16], dim=1)
    expected = torch.ones(1, 4, 3, 4, 6)
    expected[0, :, 0, 0, 0], expected[0, 1, 2, 2, 4] = 0.75, 0
    assert_close(keep, expected)
    assert_close(video, latent(2 * VIDEO - 1))


def test_rose_gets_the_empty_text_and_zeros_for_an_image(remover):
    (only,) = passes_of(remover("rose"), steps=1)
    assert_close(only.image, torch.zeros(1, 1, 1280))
    assert (8 * only.text[0, :, 0]).tolist() == [1] + [0] * 511


def test_rose_takes_50_single_passes_on_fun_sigmas(remover):
    times = [p.timestep for p in passes_of(remover("rose"), steps=0)]
    assert len(times) == 50
    assert [times[0], times[1], times[-1]] == pytest.approx([1000, 995.87, 24.41], abs=0.01)


def test_rose_windows_are_padded_to_16n_plus_1_and_come_back_whole(remover, monkeypatch):
    monkeypatch.setattr(Rose, "canvas", Canvas(**vars(Rose.canvas) | {"area": 32 * 48}))
    clip, model = walk(6), remover("rose")
    shot = Shot.of(clip.source, clip.masks)
    (painted,) = erase.repaint(Eraser(model, VAE), shot, Sampling(steps=1))
    assert len(painted.frames) == 17
    assert len(list(Finisher(shot).composite([painted]))) == 6
