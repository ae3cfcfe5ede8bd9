"""Against scikit-image, which the ROSE benchmark's scorer calls. AlexNet's weights are random."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from footage import walk
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from torchmetrics.functional.image import learned_perceptual_image_patch_similarity

from generaser_core.errors import GenEraserError
from generaser_core.evaluation.metrics import corner_psnr, load_lpips, over_frames, psnr, ssim

CLIP = walk(3)
NOISE = np.random.default_rng(0).normal(size=(3, *CLIP.source[0].shape))
NOISY = list((CLIP.source + NOISE * [[[[1]]], [[[5]]], [[[20]]]]).clip(0, 255).astype(np.uint8))
PAIRS = [(a / 255, b / 255) for a, b in zip(NOISY, CLIP.clean, strict=True)]


@pytest.fixture
def alexnet_file(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise OSError("no connection")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", offline)
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    return tmp_path / "hub/checkpoints" / Path(torchvision.models.AlexNet_Weights.DEFAULT.url).name


def test_psnr_is_the_mean_of_each_frames_own():
    expected = np.mean([peak_signal_noise_ratio(*pair, data_range=1) for pair in PAIRS])
    assert over_frames(psnr, NOISY, CLIP.clean) == pytest.approx(expected, abs=1e-4)


def test_ssim_is_scikit_images():
    expected = np.mean([structural_similarity(*p, channel_axis=2, data_range=1) for p in PAIRS])
    assert over_frames(ssim, NOISY, CLIP.clean) == pytest.approx(expected, abs=1e-5)


def test_sixteen_bit_frames_score_as_their_eight_bit_equals_do():
    deep = [frame * np.uint16(257) for frame in NOISY]
    assert over_frames(psnr, deep, CLIP.clean) == pytest.approx(
        over_frames(psnr, NOISY, CLIP.clean)
    )


def test_the_background_is_the_top_left_sixteenth():
    truth, result = np.zeros((2, 40, 80, 3), np.float32)
    result[10:], result[:, 20:] = 1, 1
    assert over_frames(corner_psnr, [result], [truth]) == 100
    result[9, 19] = 1
    assert over_frames(corner_psnr, [result], [truth]) == pytest.approx(10 * math.log10(200))


def test_lpips_sees_frames_in_minus_one_to_one(alexnet_file):
    torch.manual_seed(0)
    weights = torchvision.models.alexnet().state_dict()
    unused = {k: torch.zeros(()).expand(v.shape) for k, v in weights.items() if "classifier" in k}
    torch.save(weights | unused, alexnet_file)
    lpips = load_lpips(download=False)
    results, truths = torch.tensor(np.array(PAIRS)).float().permute(1, 0, 4, 2, 3) * 2 - 1
    expected = learned_perceptual_image_patch_similarity(results, truths, "alex")
    assert over_frames(lpips, NOISY, CLIP.clean) == pytest.approx(float(expected), rel=1e-4)
    assert math.isnan(over_frames(lpips, [NOISY[0][:30]], [CLIP.clean[0][:30]]))


@pytest.mark.parametrize(
    ("download", "message"), [(False, "not installed.*--download-lpips"), (True, "no connection")]
)
def test_lpips_without_weights_says_where_they_belong(alexnet_file, download, message):
    with pytest.raises(GenEraserError, match=f"{message}.*{alexnet_file.name}"):
        load_lpips(download)
