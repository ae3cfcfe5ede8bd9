"""What real footage, real masks and real paired takes get wrong."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ...shot.images import Image, Mask, Matrix, Size, blur, grow, size_of, translation
from .chance import log_uniform, pick, smooth_noise


def rough_masks(rng: Generator) -> Callable[[Image], Mask]:
    """One segmenter's habit for a whole clip: exact, tight, loose, blobby or missing parts."""
    habit = pick(rng, ("exact", "exact", "exact", "tight", "loose", "blobby", "patchy"))
    reach = rng.uniform(0.008, 0.03)

    def segment(cover: Image) -> Mask:
        pixels = reach * cover.shape[0]
        match habit:
            case "tight":
                return cover > 0.6
            case "loose":
                return grow(cover > 0.3, pixels)
            case "blobby":
                return blur(cover, pixels) > 0.2
            case "patchy":
                return (cover > 0.1) & (smooth_noise(rng, size_of(cover), (14, 9)) < 0.9)
        return cover > 0.04

    return segment


def sensor(rng: Generator) -> Callable[[Image, Image], tuple[Image, Image]]:
    """A lens's softness and a sensor's noise, alike in the source and the clean frame."""
    softness, noise = rng.uniform(0.2, 0.5), log_uniform(rng, 0.001, 0.012)

    def record(source: Image, clean: Image) -> tuple[Image, Image]:
        grain = (rng.random(source.shape, dtype=np.float32) - 0.5) * (3.5 * noise)
        sigma = softness * rng.uniform(0.7, 1.4)
        return (blur(source, sigma) + grain).clip(0, 1), (blur(clean, sigma) + grain).clip(0, 1)

    return record


def auto_exposure(rng: Generator, size: Size) -> Callable[[float], Image]:
    """A gain for each moment: dark corners, and a generous exposure that drifts unevenly."""
    y, x = np.indices(size[::-1], dtype=np.float32)
    corners = 1 - rng.uniform(0, 0.5) * ((x / size[0] - 0.5) ** 2 + (y / size[1] - 0.5) ** 2)
    corners *= rng.uniform(0.9, 1.7)
    drift = rng.normal(0, 0.02) + rng.uniform(0, 0.02) * smooth_noise(rng, size, (2, 1))
    rate, phase = rng.uniform(0.05, 0.3), rng.uniform(0, math.tau)
    return lambda time: np.dstack([corners * (1 + drift * math.sin(rate * time + phase))] * 3)


def second_take(rng: Generator, clean: Image) -> Image:
    """The clean frame as a filmed pair has it: a little out of register and exposure."""
    shift = translation(*rng.normal(0, 0.002 * clean.shape[0], 2))[:2]
    moved: Image = cv2.warpAffine(clean, shift, size_of(clean), borderMode=cv2.BORDER_REPLICATE)
    return moved * rng.normal(1, 0.008)


def misplaced(rng: Generator, masks: Sequence[Mask]) -> list[Mask]:
    """Masks by which the object cannot be followed: empty, or each somewhere else."""
    if rng.random() < 0.4:
        return [np.zeros_like(mask) for mask in masks]
    spread = rng.uniform(0.05, 0.25) * len(masks[0])
    return [
        np.roll(mask, (rng.normal(0, spread, 2) * (0.3, 1)).astype(int), (0, 1)) for mask in masks
    ]


def tracking_drift(rng: Generator, size: Size) -> Callable[[float], Matrix]:
    """The error of a tracked camera, which grows with the time between two frames."""
    rate = rng.normal(0, log_uniform(rng, 5e-5, 2e-3), (3, 3)) * [
        [1, 1, size[1]],
        [1, 1, size[1]],
        [0, 0, 0],
    ]
    centre = translation(size[0] / 2, size[1] / 2)
    return lambda frames: centre @ (np.eye(3) + rate * frames) @ np.linalg.inv(centre)
