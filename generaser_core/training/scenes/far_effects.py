"""Kinds of the six effects that reach far from their actor, or do not touch it."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ...shot.images import Image, Matrix, Size, blur, mix, per_channel
from .actor import Pose
from .chance import churning_noise, log_uniform, pick, sign, smooth_noise
from .effects import Effect, Layer, Shade, displace, offsets, overlay, tinted


def _silhouette(
    rng: Generator, shape: Matrix, offset: Matrix, darkness: float, softness: float
) -> Effect:
    colour = darkness * (1 + rng.uniform(-0.15, 0.3) * np.array([0.7, 0.2, -1]))
    fullness = rng.uniform(1, 1.8)

    def effect(pose: Pose, speed: Matrix, time: float) -> Layer:
        cover = blur(pose.project(shape, offset.tolist())[..., 3], softness * pose.height)
        return Shade(1 - tinted((fullness * cover).clip(max=1), colour))

    return effect


def side_shadow(rng: Generator, size: Size) -> Effect:
    """A thin one along the ground, which runs under whoever stands beside the actor."""
    length, depth = sign(rng) * rng.uniform(0.5, 2.4), rng.normal(0, 0.12)
    # The actor's width is laid across the shadow, so that no angle of the sun makes it vanish.
    across = rng.uniform(0.15, 0.4) + 0.5 * depth / length
    shape = np.array([[0.5, length], [across, depth]])
    softness = log_uniform(rng, 0.008, 0.035)
    return _silhouette(rng, shape, np.zeros(2), rng.uniform(0.2, 0.65), softness)


def far_shadow(rng: Generator, size: Size) -> Effect:
    """Of something tall, on thin legs or in the air: lit ground lies between the two."""
    depth = sign(rng) * log_uniform(rng, 0.1, 0.6)
    shape = np.array([[rng.uniform(0.7, 1.3), rng.normal(0, 0.7)], [rng.normal(0, 0.08), depth]])
    offset = rng.normal((0, 0.2), (0.45, 0.22))
    return _silhouette(rng, shape, offset, rng.uniform(0.25, 0.7), log_uniform(rng, 0.008, 0.04))


def soft_shadow(rng: Generator, size: Size) -> Effect:
    """Under a wide lamp: faint and shapeless, on a surface close behind the actor."""
    shape = np.array([[rng.uniform(1, 1.6), rng.normal(0, 0.3)], [0, rng.uniform(0.8, 1.3)]])
    darkness, softness = log_uniform(rng, 0.08, 0.5), log_uniform(rng, 0.06, 0.3)
    return _silhouette(rng, shape, rng.normal(0, (0.25, 0.15)), darkness, softness)


def wide_light(rng: Generator, size: Size) -> Effect:
    """A glow with a long, faint tail."""
    centre = np.array([rng.normal(0, 0.1), -rng.uniform(0.2, 0.8)])
    radius, tail = rng.uniform(0.45, 1.1), log_uniform(rng, 2, 20)
    warmth = rng.uniform(-0.15, 0.5) * np.array([0.5, 0, -1.2])
    colour = log_uniform(rng, 0.1, 0.5) * (1 + warmth + rng.normal(0, 0.06, 3)).clip(0)
    relights = pick(rng, (0, rng.uniform(0, 1)))

    def effect(pose: Pose, speed: Matrix, time: float) -> Layer:
        x, y = offsets(size, pose.ground + centre * pose.height)
        distance = np.minimum((x**2 + y**2) / float(radius * pose.height) ** 2, 50)
        glow = tinted((1 + distance / tail) ** -tail, colour)
        return lambda frame: frame + glow * (1 - relights + 2 * relights * frame)

    return effect


def _astern(size: Size, pose: Pose, speed: Matrix) -> tuple[Image, Image]:
    """In the actor's heights: how far each pixel is behind it, and how far below its feet."""
    x, y = (d / pose.height for d in offsets(size, pose.ground))
    return -math.copysign(1, speed[0]) * x, y


def _trail(
    rng: Generator, size: Size, start: float, height: float, rise: float, width: float
) -> Callable[[Pose, Matrix, float], Image]:
    """A ragged band from 0 to about 1, which widens and thins out behind the actor."""
    length, spread = log_uniform(rng, 0.8, 3.5), width * rng.uniform(0.3, 1.5)
    cells = (int(rng.integers(10, 40)), int(rng.integers(12, 40)))
    rags, rate = smooth_noise(rng, size, cells, 2) * rng.uniform(0.1, 0.6), rng.uniform(0.2, 0.7)

    def band(pose: Pose, speed: Matrix, time: float) -> Image:
        behind, below = _astern(size, pose, speed)
        age = (behind - start).clip(0)
        along = (6 * age).clip(max=1) * np.exp(-np.minimum((age / length) ** 2, 20))
        off_centre = (below + height + rise * age) / (width + spread * age)
        across = np.exp(-np.minimum(off_centre**2, 20))
        ragged: Image = along * across * (1 + churning_noise(rags, rate * time)).clip(0)
        return ragged

    return band


def wake(rng: Generator, size: Size) -> Effect:
    """Foam from the bow to far astern, and broken water round it."""
    start, rise = rng.uniform(-1, 0.5), rng.normal(0, 0.06)
    band = _trail(rng, size, start, rng.normal(0.02, 0.04), rise, rng.uniform(0.04, 0.11))
    foam, white = rng.uniform(0.3, 1.1), rng.uniform(0.7, 1)
    chop = smooth_noise(rng, size, (14, 40), 2)
    bend, glint = rng.uniform(0, 0.05), rng.uniform(0, 0.12)

    def effect(pose: Pose, speed: Matrix, time: float) -> Layer:
        froth = band(pose, speed, time)
        waves = (2 * blur(froth, 0.1 * pose.height)).clip(max=1) * churning_noise(chop, 0.6 * time)
        push, cover = waves * (bend * pose.height), (foam * froth).clip(max=1)

        def layer(frame: Image) -> Image:
            water = displace(frame, push, push / 2) + per_channel(glint * waves, frame)
            return mix(water, np.full_like(frame, white), cover)

        return layer

    return effect


def plume(rng: Generator, size: Size) -> Effect:
    """Smoke or dust that hangs along the actor's path."""
    height, rise = pick(rng, (0.1, rng.uniform(0.2, 1))), rng.uniform(0, 0.6)
    band = _trail(rng, size, rng.uniform(-0.2, 0.3), height, rise, rng.uniform(0.08, 0.2))
    colour = pick(rng, (0.9, 0.8, rng.uniform(0.15, 0.9))) + rng.normal(0, 0.03, 3)
    density = log_uniform(rng, 0.4, 2.5)

    def effect(pose: Pose, speed: Matrix, time: float) -> Layer:
        thickness = density * band(pose, speed, time)
        return overlay(tinted(1 - np.exp(-thickness), np.append(colour, 1)))

    return effect
