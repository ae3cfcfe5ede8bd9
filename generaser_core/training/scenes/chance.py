"""Random draws that the parts of a scene share."""

import math
from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from ...shot.images import Image, Size

T = TypeVar("T")


def pick(rng: Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def sign(rng: Generator) -> int:
    return pick(rng, (-1, 1))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def smooth_noise(rng: Generator, size: Size, cells: Size, channels: int = 1) -> Image:
    """Unit-sized noise with about `cells` bumps across and down."""
    coarse = rng.standard_normal((cells[1] + 1, cells[0] + 1, channels), dtype=np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def churning_noise(fields: Image, phase: float) -> Image:
    """Noise that changes smoothly with `phase`, from two fixed fields in the last axis."""
    return fields[..., 0] * math.cos(phase) + fields[..., 1] * math.sin(phase)
