"""Articulated figures, as strokes. A figure is 1 high, stands at the origin, and y points down."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

Point = tuple[float, float]


class Stroke(NamedTuple):
    """A line through `points`, filled in if `solid`, in one of the figure's three paints."""

    points: Sequence[Point]
    width: float
    paint: int
    solid: bool = False


# The strokes at a phase of the gait.
Figure = Callable[[float], list[Stroke]]
FigureMaker = Callable[[Generator], Figure]


def _limb(root: Point, length: float, angle: float, bend: float) -> list[Point]:
    """Two bones; an angle of 0 hangs straight down."""
    points = [root]
    for direction in (angle, angle + bend):
        x, y = points[-1]
        points.append((x + length / 2 * math.sin(direction), y + length / 2 * math.cos(direction)))
    return points


def person(rng: Generator) -> Figure:
    girth, lean = rng.uniform(0.7, 1.7), rng.normal(0, 0.08)
    stride, swing, lift = rng.uniform(0.1, 0.9), rng.uniform(0.2, 1.3), rng.exponential(0.4)
    hip, neck, head = (0.0, -0.47), (lean, -0.76), (1.3 * lean, -0.92)

    def pose(phase: float) -> list[Stroke]:
        strokes = []
        for side in (-1, 1):
            step = side * math.sin(phase)
            leg = _limb(hip, 0.48, stride * step, -stride * max(side * math.cos(phase), 0))
            arm = _limb(neck, 0.36, side * lift - swing * step, 0.6)
            strokes += [Stroke(leg, 0.075 * girth, 1), Stroke(arm, 0.05 * girth, 2)]
        return [*strokes, Stroke([hip, neck], 0.17 * girth, 0), Stroke([head, head], 0.15, 2)]

    return pose


def animal(rng: Generator) -> Figure:
    half, back, girth = rng.uniform(0.25, 0.5), rng.uniform(0.4, 0.65), rng.uniform(0.25, 0.5)
    head = (half + rng.uniform(0.1, 0.3), -rng.uniform(0.6, 0.9))

    def pose(phase: float) -> list[Stroke]:
        legs = [
            Stroke(_limb((x, -back), back, 0.4 * math.sin(phase + lag), -0.2), girth / 4, 1)
            for x, lag in ((-half, 0), (-half, 3.1), (half, 1.6), (half, 4.7))
        ]
        tail = _limb((-half, -back), 0.4, -1.5 + 0.4 * math.sin(phase), 0.5)
        return [
            *legs,
            Stroke(tail, 0.05, 1),
            Stroke([(-half, -back), (half, -back)], girth, 0),
            Stroke([(half, -back), head, (head[0] + 0.12, head[1] + 0.04)], girth / 2.2, 2),
        ]

    return pose


def vehicle(rng: Generator) -> Figure:
    half, roof, wheel = rng.uniform(0.55, 0.95), rng.uniform(0.3, 0.9), rng.uniform(0.3, 0.45)
    body = [(-half, -0.2), (half, -0.2), (half, -0.55), (-half, -0.6)]
    cabin = [(-half * roof, -0.6), (half * roof, -0.6), (half * roof / 2, -1), (-half * roof, -1)]
    wheels = [Stroke([(x, -wheel / 2)] * 2, wheel, 1) for x in (-0.6 * half, 0.6 * half)]
    return lambda _: [Stroke(cabin, 0.03, 2, True), Stroke(body, 0.06, 0, True), *wheels]


def bicycle(rng: Generator) -> Figure:
    rider = person(rng)
    rim = [(0.2 * math.cos(a), 0.2 * math.sin(a) - 0.2) for a in np.linspace(0, math.tau, 13)]
    wheels = [Stroke([(x + hub, y) for x, y in rim], 0.03, 1) for hub in (-0.35, 0.35)]
    frame = Stroke([(-0.35, -0.2), (0, -0.47), (0.28, -0.55), (0.35, -0.2)], 0.035, 2)
    return lambda phase: [*wheels, frame, *rider(phase)]


def boat(rng: Generator) -> Figure:
    half, deck = rng.uniform(0.6, 0.95), rng.uniform(0.2, 0.45)
    hull = [(-0.85 * half, 0), (0.7 * half, 0), (half, -1.2 * deck), (-half, -deck)]
    sail = [(-0.4, -deck), (rng.uniform(0, 0.5), -deck), (0, -1), (-rng.uniform(0, 0.4), -0.8)]
    return lambda _: [Stroke(sail, 0.02, 2, True), Stroke(hull, 0.02, 0, True)]


def ball(rng: Generator) -> Figure:
    width = rng.uniform(0.4, 1)
    body = Stroke([(0, -width / 2), (0, width / 2 - 1)], width, 0)

    def pose(phase: float) -> list[Stroke]:
        spot = (0.25 * width * math.cos(phase), 0.25 * width * math.sin(phase) - 0.5)
        return [body, Stroke([spot, spot], 0.35 * width, 1)]

    return pose


def box(rng: Generator) -> Figure:
    """Any other thing: a polygon, with parts that swing."""
    corners, width = int(rng.integers(4, 9)), rng.uniform(0.2, 0.7)
    angles = np.linspace(0, math.tau, corners, endpoint=False) + math.pi / corners
    reach = rng.uniform(0.7, 1.25, corners)
    xs, ys = width * reach * np.sin(angles), (0.5 * reach * np.cos(angles) - 0.5).clip(-1, 0)
    outline = list(zip(xs.tolist(), ys.tolist(), strict=True))
    arms = rng.uniform(0, math.tau, rng.integers(4)).tolist()
    return lambda phase: [
        *(
            Stroke(_limb((0, -0.5), 0.55, a + 0.5 * math.sin(phase + a), 0.4), 0.09, 1)
            for a in arms
        ),
        Stroke(outline, 0.02, 0, True),
    ]


def hand(rng: Generator) -> Figure:
    """With its forearm, which stands at the origin."""
    girth, palm = rng.uniform(0.25, 0.5), (rng.normal(0, 0.25), -0.55)
    angles = (math.pi - palm[0] + rng.normal(0, 0.5, rng.integers(1, 6))).tolist()
    return lambda phase: [
        *(Stroke(_limb(palm, 0.55, a + 0.2 * math.sin(phase + a), 0.3), 0.09, 0) for a in angles),
        Stroke([(-palm[0] / 2, 0), palm], girth, 0),
        Stroke([palm, palm], 1.3 * girth, 0),
    ]


FIGURES = (person, person, person, person, animal, vehicle, bicycle, boat, ball, box, box)
