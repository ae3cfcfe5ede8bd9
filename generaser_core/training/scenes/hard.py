"""The situations in which real footage defeats a model that has seen only `random_scene`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ...shot.box import Box
from ...shot.images import Image, Matrix, Size
from .actor import Actor, random_actor
from .backdrop import Backdrop, Paper
from .chance import log_uniform, pick
from .effects import Effect, deformation, light, mirror, reflection, shadow, smoke, sun_shadow
from .far_effects import far_shadow, plume, side_shadow, soft_shadow, wake, wide_light
from .figures import FIGURES, FigureMaker, animal, boat, box, hand, person
from .scene import Role, Scene

EffectMaker = Callable[[Generator, Size], Effect]
# The kinds of each effect, under the word that a prompt has for them.
KINDS: dict[str, tuple[EffectMaker, ...]] = {
    "shadow": (shadow, sun_shadow, side_shadow, far_shadow, soft_shadow),
    "reflection": (reflection,),
    "mirror": (mirror,),
    "light": (light, wide_light),
    "smoke": (smoke, plume),
    "deformation": (deformation, wake),
}
WORDS = {make: word for word, kinds in KINDS.items() for make in kinds}


@dataclass(frozen=True)
class Director:
    """Draws the parts that the situations are made of."""

    rng: Generator
    backdrop: Backdrop
    photos: Sequence[Image]

    @property
    def width(self) -> float:
        return self.backdrop.size[0] / self.backdrop.size[1]

    def actor(self, low: float, high: float, figures: Sequence[FigureMaker] = FIGURES) -> Actor:
        """One of a height between `low` and `high`, in view in the middle frame."""
        height = log_uniform(self.rng, low, high) * min(self.width, 1) ** 0.5
        x, y = self.rng.uniform((0.25, min(0.8 * height + 0.15, 0.9)), (0.75, 0.92))
        return self._actor_at(height, np.array([x * self.width, y]), figures)

    def beside(self, other: Actor, gap: float, figures: Sequence[FigureMaker] = FIGURES) -> Actor:
        """`gap` is in the other's heights."""
        place = other.place + other.height * np.array([gap, self.rng.normal(0, 0.05)])
        return self._actor_at(other.height * self.rng.uniform(0.85, 1.15), place, figures)

    def effects(self, *makers: EffectMaker) -> dict[str, Effect]:
        return {WORDS[make]: make(self.rng, self.backdrop.size) for make in makers}

    def scene(self, target: Role, counts: Sequence[int] = (0, 1, 1, 2)) -> Scene:
        """With one of `counts` bystanders in view, whose effects are of the target's sort."""
        bystanders = []
        for _ in range(pick(self.rng, counts)):
            actor = self.actor(0.6 * target.actor.height, min(1.3 * target.actor.height, 1.1))
            words = [word for word in target.effects if word != "mirror"]
            own = {word: target.effects[word] for word in words}
            if self.rng.random() < 0.35:
                own = self.effects(*(pick(self.rng, KINDS[word]) for word in words or ["shadow"]))
            bystanders.append(Role(actor, own))
        return Scene(self.backdrop, target, bystanders, natural=self.rng.random() < 0.6)

    def _actor_at(self, height: float, place: Matrix, figures: Sequence[FigureMaker]) -> Actor:
        return random_actor(self.rng, self.photos, self.backdrop.size, height, place, figures)


def side_by_side(director: Director) -> Scene:
    """A group that walks together under one sun, so that its shadows touch and line up."""
    rng, figures = director.rng, (*[person] * 6, animal)
    target = replace(director.actor(0.25, 0.7, figures), jump=0)
    effects = director.effects(pick(rng, (*[side_shadow] * 4, sun_shadow, shadow, reflection)))
    gap, group = rng.uniform(0.3, 0.8), []
    for slot in pick(rng, ((1,), (-1,), (-1, 1), (-1, 1), (1, 2), (-1, -2), (-1, 1, 2))):
        actor = director.beside(target, gap * slot * rng.uniform(0.85, 1.15), figures)
        velocity = target.velocity + rng.normal(0, (0.002, 0.0005))
        actor = replace(actor, velocity=velocity, sway=target.sway, anchored=target.anchored)
        group.append(Role(replace(actor, jump=0), effects))
    return Scene(director.backdrop, Role(target, effects), group, natural=rng.random() < 0.85)


def detached(director: Director) -> Scene:
    """A jumper or a tall animal, apart from its shadow."""
    target = director.actor(0.2, 0.85, (animal, animal, *FIGURES))
    target.jump = pick(director.rng, (0, director.rng.uniform(0.1, 0.6)))
    return director.scene(Role(target, director.effects(far_shadow)), (0, 0, 1, 1))


def over_paper(director: Director) -> Scene:
    """A hand that reaches in from below, with its wide shade."""
    rng = director.rng
    director = replace(director, backdrop=Paper(rng, director.backdrop))
    target = director.actor(0.4, 1, (hand, hand, box))
    target.place[1], target.jump = rng.uniform(0.95, 1.1), 0
    return director.scene(Role(target, director.effects(soft_shadow)), (0, 0, 0, 1))


def afloat(director: Director) -> Scene:
    """A boat or a swimmer, with a wake or rings, and often a reflection."""
    rng = director.rng
    target = replace(director.actor(0.2, 0.7, (boat, boat, pick(rng, FIGURES))), jump=0)
    target.place[1] = rng.uniform(0.5, 0.8)
    makers = pick(rng, ([wake], [reflection, wake], [reflection, wake], [deformation]))
    return director.scene(Role(target, director.effects(*makers)), (0, 0, 1))


def any_size(director: Director) -> Scene:
    """From a speck to most of the frame's height, with the effects that are hardest to learn."""
    rng = director.rng
    target = director.actor(*pick(rng, ((0.1, 0.22), (0.22, 0.5), (0.22, 0.5), (0.5, 0.9))))
    make = pick(rng, (
        *[wide_light] * 4, light, *[deformation] * 3, *[reflection] * 3, mirror, mirror,
        plume, plume, smoke, shadow, shadow, sun_shadow, soft_shadow,
    ))  # fmt: skip
    return director.scene(Role(target, director.effects(make)))


def offstage(director: Director) -> Scene:
    """The target is at the frame's edge or beyond it, on the side from which its effect falls."""
    rng = director.rng
    makers = (*[side_shadow] * 4, sun_shadow, shadow, *[reflection] * 2, wide_light, wake, plume)
    target = replace(director.actor(0.25, 0.8, (person, *FIGURES)), anchored=False, jump=0)
    scene = director.scene(Role(target, director.effects(pick(rng, makers))), (0, 1, 1))
    target.place, home = np.array([director.width / 2, 0.65]), target.place
    source, clean, cover = replace(scene, bystanders=[]).render(0)
    body, changed = Box.around(cover > 0.1), Box.around(np.abs(source - clean).max(axis=2) > 0.04)
    # For the left, top and right edges: how far the effect sticks out on the body's other side.
    reaches = changed.right - body.right, changed.bottom - body.bottom, body.left - changed.left
    edge = int(np.argmax(reaches))
    beyond = (body.size[0] / 2 * (edge != 1) + rng.uniform(-0.1, 0.3) * max(reaches)) / len(cover)
    spots = (-beyond, home[1]), (home[0], -beyond), (director.width + beyond, home[1])
    target.place, target.velocity = np.array(spots[edge]), target.velocity.clip(-0.015, 0.015)
    return scene


def aftermath(director: Director) -> Scene:
    """The target goes out of sight, and its smoke or ripples linger."""
    effects = director.effects(pick(director.rng, (smoke, plume, deformation, wake)))
    gone = director.rng.uniform(-8, 4)
    return director.scene(Role(director.actor(0.2, 0.6), effects, gone), (0, 1, 1))


def absent(director: Director) -> Scene:
    """Nothing to erase, though bystanders have the very effect that the prompt names."""
    make = pick(director.rng, (side_shadow, sun_shadow, shadow, pick(director.rng, list(WORDS))))
    target = Role(director.actor(0.2, 0.6), director.effects(make))
    scene = director.scene(target, (1, 1, 2))
    target.actor.place[0] = 100
    return scene


SITUATIONS = {
    side_by_side: 0.17, detached: 0.11, over_paper: 0.06, afloat: 0.11,
    any_size: 0.34, offstage: 0.14, aftermath: 0.035, absent: 0.035,
}  # fmt: skip


def hard_scene(rng: Generator, backdrop: Backdrop, photos: Sequence[Image]) -> Scene:
    situation = list(SITUATIONS)[rng.choice(len(SITUATIONS), p=list(SITUATIONS.values()))]
    return situation(Director(rng, backdrop, photos))
