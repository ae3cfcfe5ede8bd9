"""A target and bystanders before a backdrop, rendered with and without the target."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...shot.images import Image, Mask, Matrix, as_type
from ...text.bipartite import BipartiteText
from .actor import COLOURS, Actor, random_actor
from .backdrop import Backdrop
from .chance import log_uniform, pick, sign
from .effects import EFFECTS, Effect, Layer, Shade, overlay, sun_shadow

# Each entry starts with a word that scenes are described in; users may say any of the rest.
VOCABULARY = (
    "person people man men woman women boy girl child kid player runner walker pedestrian figure",
    "animal dog cat horse cow camel sheep bird duck bear creature",
    "vehicle car truck bus van train cart",
    "bicycle bike cyclist motorcycle scooter rider",
    "boat ship canoe kayak",
    "ball balloon sphere",
    "box crate sign bag lamp cup bottle toy robot",
    "shadow shade",
    "reflection reflected",
    "mirror mirrored",
    "light glow illumination beam halo lighting",
    "smoke steam dust vapour vapor exhaust fog",
    "deformation ripple wake wave splash trace",
    *(f"{colour} gray" if colour == "grey" else colour for colour in COLOURS),
)
EFFECT_ODDS = {
    "shadow": 0.42, "reflection": 0.17, "mirror": 0.07,
    "light": 0.12, "smoke": 0.12, "deformation": 0.1,
}  # fmt: skip
# In frames: how long an effect outlasts an actor that has gone.
AFTERLIFE = 20


class Frame(NamedTuple):
    """`cover` is how much of each pixel the target itself fills."""

    source: Image
    clean: Image
    cover: Image


class Role(NamedTuple):
    """After the time `gone` the actor is out of sight, and its effects die away where it was."""

    actor: Actor
    effects: dict[str, Effect]
    gone: float = math.inf


@dataclass(frozen=True)
class Scene:
    """In a `natural` one, shadows merge as under one sun, and `cover` is only what can be seen."""

    backdrop: Backdrop
    target: Role
    bystanders: Sequence[Role]
    natural: bool = False

    @property
    def text(self) -> BipartiteText:
        staying = " and ".join(f"the {role.actor.name}" for role in self.bystanders)
        return BipartiteText(
            f"the {self.target.actor.name}",
            " and ".join(f"its {name}" for name in self.target.effects),
            f"the same place with {staying}" if staying else "the same place, empty",
        )

    def render(self, time: float) -> Frame:
        cast, cover = self._cast(time)
        source = clean = self.backdrop.frame(time)
        if self.natural:
            shades = [(role, layer.light) for role, layer in cast if isinstance(layer, Shade)]
            cast = [(role, layer) for role, layer in cast if not isinstance(layer, Shade)]
            source = source * _darkest(light for _, light in shades)
            clean = clean * _darkest(light for role, light in shades if role is not self.target)
        for role, layer in cast:
            source = layer(source)
            clean = clean if role is self.target else layer(clean)
        return Frame(source.clip(0, 1), clean.clip(0, 1), cover)

    def clip(self, frames: int = 33) -> tuple[list[Image], list[Image], list[Mask]]:
        """The source and the clean clip in 8 bits, and the target's masks."""
        rendered = [self.render(index - frames // 2) for index in range(frames)]
        sources = [as_type(frame.source, np.uint8) for frame in rendered]
        cleans = [as_type(frame.clean, np.uint8) for frame in rendered]
        return sources, cleans, [frame.cover > 0.5 for frame in rendered]

    def _cast(self, time: float) -> tuple[list[tuple[Role, Layer]], Image]:
        """Effects on the ground, bodies from far to near, then smoke; and the target's cover."""
        layers: list[tuple[float, Role, Layer]] = []
        for role in (self.target, *self.bystanders):
            pose = role.actor.pose(self.backdrop, min(time, role.gone))
            body = pose.project() * (time <= role.gone)
            depth, speed = role.actor.place[1], self._speed(role.actor)
            if role is self.target:
                cover = body[..., 3]
            elif self.natural and depth >= self.target.actor.place[1]:
                cover = cover * (1 - body[..., 3])
            layers.append((depth, role, overlay(body)))
            for name, effect in role.effects.items():
                order = np.inf if name == "smoke" else -np.inf
                layers.append((order, role, _faded(effect(pose, speed, time), time - role.gone)))
        return [(role, layer) for _, role, layer in sorted(layers, key=lambda x: x[0])], cover

    def _speed(self, actor: Actor) -> Matrix:
        pan = 0 if actor.anchored else self.backdrop.camera(1)[:2, 2]
        speed: Matrix = actor.velocity * self.backdrop.size[1] - pan
        return speed


def _darkest(lights: Iterable[Image]) -> Image:
    return reduce(np.minimum, lights, np.ones((), np.float32))


def _faded(layer: Layer, age: float) -> Layer:
    if age <= 0:
        return layer
    return lambda frame: frame + (layer(frame) - frame) * math.exp(-age / AFTERLIFE)


def random_scene(
    rng: Generator, backdrop: Backdrop, photos: Sequence[Image], sunlit: bool = False
) -> Scene:
    """A `sunlit` one has a larger target, whose one effect is the sun's shadow."""
    size = backdrop.size
    width = size[0] / size[1]
    height = log_uniform(rng, 0.25 if sunlit else 0.17, 0.7) * min(width, 1) ** 0.5
    place = np.array([rng.uniform(0.25, 0.75) * width, rng.uniform(0.75 * height + 0.15, 0.92)])
    effects = _random_effects(rng, backdrop, pick(rng, (0, *[1] * 11, 2, 2, 2)))
    if sunlit:
        effects = {"shadow": sun_shadow(rng, size)}
    target = random_actor(rng, photos, size, height, place)

    bystanders = []
    for _ in range(pick(rng, (0, 0, 1, 1, 2) if sunlit else (0, 1, 1, 1, 2, 2, 3))):
        spot = place + np.array([sign(rng) * rng.uniform(0.1, 0.45) * width, rng.normal(0, 0.12)])
        actor = random_actor(rng, photos, size, height * rng.uniform(0.6, 1.2), spot)
        if rng.random() < 0.2:
            actor.velocity, actor.anchored = target.velocity, target.anchored
        own = (
            effects if rng.random() < 0.7 else _random_effects(rng, backdrop, pick(rng, (0, 1, 1)))
        )
        # A twin with no original in sight would teach that any figure may be a mirror image.
        bystanders.append(Role(actor, {k: v for k, v in own.items() if k != "mirror"}))
    return Scene(backdrop, Role(target, effects), bystanders)


def _random_effects(rng: Generator, backdrop: Backdrop, count: int) -> dict[str, Effect]:
    names = rng.choice(list(EFFECT_ODDS), count, replace=False, p=list(EFFECT_ODDS.values()))
    return {name: EFFECTS[name](rng, backdrop.size) for name in names.tolist()}
