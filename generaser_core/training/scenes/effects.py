"""The paper's six effects. Each draws its look once; actors that share it are lit alike."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from ...shot.images import Image, Matrix, Size, blur, per_channel
from .actor import Pose
from .chance import churning_noise, log_uniform, pick, sign, smooth_noise

Layer = Callable[[Image], Image]
# From a pose, its speed against the world in pixels a frame, and the time.
Effect = Callable[[Pose, Matrix, float], Layer]


@dataclass(frozen=True)
class Shade:
    """A layer that lets through this share of the light."""

    light: Image

    def __call__(self, frame: Image) -> Image:
        return frame * self.light


def overlay(rgba: Image) -> Layer:
    colour = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)
    through = per_channel(1 - rgba[..., 3], colour)
    return lambda frame: frame * through + colour


def tinted(amount: Image, colour: Matrix) -> Image:
    channels: Image = cv2.merge([amount * channel for channel in colour.tolist()])
    return channels


def offsets(size: Size, centre: Matrix) -> tuple[Image, Image]:
    x, y = (
        np.arange(side, dtype=np.float32) - float(at) for side, at in zip(size, centre, strict=True)
    )
    return x[None], y[:, None]


def displace(image: Image, dx: Image, dy: Image) -> Image:
    y, x = np.indices(image.shape[:2], dtype=np.float32)
    return cv2.remap(image, x + dx, y + dy, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def shadow(rng: Generator, size: Size) -> Effect:
    """Cast on the ground at any angle and length, dropped on a wall, or pooled underneath."""
    shear, depth = rng.normal(0, 0.9), sign(rng) * log_uniform(rng, 0.12, 0.9)
    low_sun = np.array([[0.5, sign(rng) * rng.uniform(1, 3)], [rng.normal(0, 0.15), depth / 2.5]])
    cast, pool = np.array([[1, shear], [0, depth]]), np.diag([rng.uniform(1, 1.8), 0.2])
    wall = np.array([[1, shear / 5], [0, rng.uniform(0.6, 1.1)]])
    kinds: list[tuple[Matrix, Any]] = [
        *[(cast, (0, 0))] * 5,
        *[(low_sun, (0, 0))] * 2,
        (cast, rng.normal(0, (0.25, 0.15))),
        (pool, (rng.normal(0, 0.1), 0.1)),
        (wall, rng.normal((0, 0.2), 0.35)),
    ]
    shape, offset = pick(rng, kinds)
    darkness = rng.uniform(0.18, 0.75) * (1 + rng.uniform(-0.03, 0.12) * np.array([1, 0, -1]))
    softness = log_uniform(rng, 0.006, 0.06)

    def effect(pose: Pose, speed: Matrix, time: float) -> Layer:
        cover = blur(pose.project(shape, offset)[..., 3], softness * pose.height)
        return Shade(1 - tinted(cover, darkness))

    return effect


def sun_shadow(rng: Generator, size: Size) -> Effect:
    """Outdoors a shadow is full and hard, tinted by sky or ground, and may climb a wall."""
    shear, depth = rng.normal(0, 1), sign(rng) * rng.uniform(0.15, 0.8)
    ground = np.array([[rng.uniform(0.9, 1.5), shear], [rng.normal(0, 0.15), depth]])
    long = np.array([[0.5, sign(rng) * rng.uniform(1.2, 3.2)], [rng.normal(0, 0.1), depth / 5]])
    wall = np.array([[rng.uniform(0.4, 1), shear / 6], [0, sign(rng) * rng.uniform(0.5, 1)]])
    # The foot of the wall: where the shadow's upright part starts, below the actor or beside it.
    foot = rng.normal((0, 0.45), (0.35, 0.25))
    on_wall = wall, foot + np.array([0, min(wall[1, 1], 0)])
    still = np.zeros(2)
    parts = pick(rng, [
        *[[(ground, still)]] * 4,
        *[[(long, still)]] * 2,
        [(ground, foot / 1.5)],
        [on_wall],
        *[[on_wall, (ground * [[1, 0.6], [1, 0.3]], foot)]] * 2,
    ])  # fmt: skip
    sky = rng.uniform(-0.22, 0.35) * np.array([0.7, 0.2, -1]) + rng.normal(0, 0.04, 3)
    darkness = (rng.uniform(0.25, 0.7) * (1 + sky)).clip(max=0.9)
    softness, fullness = log_uniform(rng, 0.008, 0.03), rng.uniform(1, 2.5)

    def effect(pose: Pose, speed: Matrix, time: float) -> Layer:
        cover = np.maximum.reduce([pose.project(shape, at.tolist())[..., 3] for shape, at in parts])
        cover = (fullness * blur(cover, softness * pose.height)).clip(max=1)
        return Shade(1 - tinted(cover, darkness))

    return effect


def reflection(rng: Generator, size: Size) -> Effect:
    """Upside down in water or a polished floor."""
    shape = np.array([[1, rng.normal(0, 0.08)], [0, -rng.uniform(0.5, 1.05)]])
    opacity, gap = rng.uniform(0.2, 0.75), rng.exponential(0.03)
    fade, softness = pick(rng, (0, rng.uniform(0, 1.5))), log_uniform(rng, 0.005, 0.04)
    waves = smooth_noise(rng, size, (4, 30), 2) * pick(rng, (0, rng.uniform(0, 0.05)))
    tone = np.array([*[rng.uniform(0.6, 1)] * 3, 1], np.float32)

    def effect(pose: Pose, speed: Matrix, time: float) -> Layer:
        wobble = churning_noise(waves, 0.5 * time) * pose.height
        image = displace(pose.project(shape, (0, gap)), wobble, 0 * wobble)
        depth = offsets(size, pose.ground)[1].clip(0) / pose.height
        strength = opacity * np.exp(-fade * depth)[..., None] * tone
        return overlay(blur(image, softness * pose.height) * strength)

    return effect


def mirror(rng: Generator, size: Size) -> Effect:
    """A reversed twin some way off, which moves against the actor or along with it."""
    scale, opacity = rng.uniform(0.6, 1), rng.uniform(0.45, 1)
    offset = np.array([sign(rng) * rng.uniform(0.6, 1.8), -rng.uniform(0, 1 - scale)])
    drift = pick(rng, (0, -2))

    def effect(pose: Pose, speed: Matrix, time: float) -> Layer:
        shift = np.clip(drift * speed[0] * time / pose.height, -0.5, 0.5)
        return overlay(
            opacity * pose.project(np.diag([-scale, scale]), (offset[0] + shift, offset[1]))
        )

    return effect


def light(rng: Generator, size: Size) -> Effect:
    """A halo round the actor, or a pool of light on the ground by it."""
    halo = (np.array([0, -rng.uniform(0.3, 0.9)]), 1.0)
    pool = (rng.normal(0, (0.5, 0.1)), rng.uniform(0.3, 0.8))
    centre, flatten = pick(rng, (halo, halo, pool))
    radius, falloff = rng.uniform(0.35, 1.1), rng.uniform(0.7, 1.4)
    warmth = rng.uniform(-0.15, 0.45) * np.array([0.6, 0, -1.2])
    colour = rng.uniform(0.12, 0.55) * (1 + warmth + rng.normal(0, 0.1, 3)).clip(0)
    relights = pick(rng, (0, rng.uniform(0, 1)))

    def effect(pose: Pose, speed: Matrix, time: float) -> Layer:
        x, y = offsets(size, pose.ground + centre * pose.height)
        distance = (x**2 + (y / flatten) ** 2) / (radius * pose.height) ** 2
        glow = tinted(np.exp(-np.minimum(distance**falloff, 20)), colour)
        return lambda frame: frame + glow * (1 - relights + 2 * relights * frame)

    return effect


def smoke(rng: Generator, size: Size) -> Effect:
    """Puffs that rise, spread and fall behind."""
    source = np.array([rng.normal(0, 0.15), -rng.uniform(0.1, 1)])
    wind = np.array([rng.normal(0, 0.5), -rng.uniform(0, 1.1)])
    spread, density = rng.uniform(0.12, 0.4), rng.uniform(0.25, 1)
    colour = pick(rng, (0.9, 0.8, 0.65, rng.uniform(0.1, 0.9))) + rng.normal(0, 0.02, 3)
    billows = smooth_noise(rng, size, (20, 12), 2) * rng.uniform(0, 0.5)
    wander, trail = rng.uniform(0, 0.2), rng.uniform(0, 18)

    def effect(pose: Pose, speed: Matrix, time: float) -> Layer:
        drift = wind - (trail * speed / pose.height).clip(-1.3, 1.3)
        thickness = np.zeros(size[::-1], np.float32)
        for age in ((np.arange(8) + 0.3 * time) % 8 / 8).tolist():
            at = source + age * drift + wander * age * math.sin(9 * age - 0.3 * time)
            x, y = offsets(size, pose.ground + at * pose.height)
            radius = (0.06 + spread * age) * pose.height
            across, down = (np.exp(-np.minimum((d / radius) ** 2, 20)) for d in (x, y))
            thickness += across * (density * (1.1 - age) * down)
        thickness *= (1 + churning_noise(billows, 0.2 * time)).clip(0)
        return overlay(tinted(1 - np.exp(-thickness), np.append(colour, 1)))

    return effect


def deformation(rng: Generator, size: Size) -> Effect:
    """Rings that bend and glint on the ground, with foam in the actor's wake."""
    radius, flatten = rng.uniform(0.5, 1.3), rng.uniform(0.25, 0.8)
    wavelength, bend = rng.uniform(0.12, 0.4), rng.uniform(0.01, 0.07)
    glint, foam = rng.uniform(0, 0.15), pick(rng, (0, 0, rng.uniform(0.2, 0.7)))
    froth = smooth_noise(rng, size, (30, 30), 2)

    def effect(pose: Pose, speed: Matrix, time: float) -> Layer:
        x, y = (d / pose.height for d in offsets(size, pose.ground))
        distance = np.hypot(x, y / flatten) + 1e-3
        envelope = np.exp(-np.minimum((distance / radius) ** 4, 20))
        wave = envelope * np.sin(math.tau * distance / wavelength - 0.7 * time)
        push = wave * bend * pose.height / distance
        behind = (x + math.copysign(radius, speed[0])) / radius
        wake = np.exp(-np.minimum(behind**4 + (y / 0.12) ** 2, 20))
        shine = glint * wave + foam * wake * (0.6 + 0.4 * churning_noise(froth, 0.4 * time)).clip(0)
        return lambda frame: displace(frame, push * x, push * y) + per_channel(shine, frame)

    return effect


EFFECTS = {make.__name__: make for make in (shadow, reflection, mirror, light, smoke, deformation)}
