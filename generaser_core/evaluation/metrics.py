"""Whole-frame scores as the ROSE benchmark takes them: for each RGB frame, then averaged."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean

import torch
from einops import rearrange
from torch import Tensor
from torchmetrics.functional.image import (
    peak_signal_noise_ratio,
    structural_similarity_index_measure,
)
from torchmetrics.image import LearnedPerceptualImagePatchSimilarity
from torchvision.models import AlexNet_Weights

from ..errors import GenEraserError
from ..shot.images import Image, as_float
from .regions import EXACT_DB

# Of two frames, each [1, 3, height, width] in 0..1.
Metric = Callable[[Tensor, Tensor], float]

SSIM_WINDOW = 7
ALEXNET_SMALLEST = 31


def psnr(result: Tensor, truth: Tensor) -> float:
    return min(float(peak_signal_noise_ratio(result, truth, data_range=1.0)), EXACT_DB)


def corner_psnr(result: Tensor, truth: Tensor) -> float:
    """Table 7: in the top-left sixteenth of the frame."""
    height, width = (side // 4 for side in result.shape[-2:])
    return psnr(result[..., :height, :width], truth[..., :height, :width])


def ssim(result: Tensor, truth: Tensor) -> float:
    """With scikit-image's defaults: a flat window, sample variances and no padded border."""
    count, rim = SSIM_WINDOW**2, SSIM_WINDOW // 2
    _, scores = structural_similarity_index_measure(
        result,
        truth,
        gaussian_kernel=False,
        kernel_size=SSIM_WINDOW,
        data_range=1.0,
        # Scaling the constant down is the same as scaling the variances up by n / (n - 1).
        k2=0.03 * math.sqrt((count - 1) / count),
        return_full_image=True,
    )
    return float(scores[..., rim:-rim, rim:-rim].mean())


def load_lpips(download: bool) -> Metric:
    """On AlexNet, whose weights torchvision keeps in torch's cache."""
    url = AlexNet_Weights.DEFAULT.url
    file = Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])
    if not (download or file.is_file()):
        raise GenEraserError(
            "LPIPS is left out, because AlexNet's weights are not installed. Add "
            f"--download-lpips, or save {url} as {file}."
        )
    try:
        metric = LearnedPerceptualImagePatchSimilarity("alex", normalize=True)
    except Exception as error:  # The network and the unpickler share no narrower kind.
        raise GenEraserError(
            f"LPIPS is left out, because AlexNet's weights cannot be had ({error}). "
            f"Save {url} as {file}."
        ) from error

    def lpips(result: Tensor, truth: Tensor) -> float:
        if min(result.shape[-2:]) < ALEXNET_SMALLEST:
            return math.nan
        metric.reset()
        return float(metric.to(result.device)(result, truth))

    return lpips


@torch.no_grad()
def over_frames(metric: Metric, results: Sequence[Image], truths: Sequence[Image]) -> float:
    return fmean(metric(*map(_tensor, pair)) for pair in zip(results, truths, strict=True))


def _tensor(frame: Image) -> Tensor:
    device = torch.accelerator.current_accelerator(check_available=True)
    return rearrange(torch.tensor(as_float(frame).clip(0, 1), device=device), "h w c -> 1 c h w")
