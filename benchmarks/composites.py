"""Scores nano on synthetic objects, effects and bystanders laid over real footage.

    python benchmarks/composites.py FOOTAGE [--sheet sheet.png]

FOOTAGE holds a folder for each clip, with video.mp4 and the mask.mp4 of the clip's own subject.
Each clip's last frames are used. docs/performance.md gives the method and the current figures.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, get_args

import cv2
import numpy as np
from no_dit import paste_plate
from numpy.random import Generator

from generaser_core.evaluation.regions import score_regions
from generaser_core.finish.composite import Finisher
from generaser_core.finish.outlook import Painted
from generaser_core.finish.plate_views import Plates
from generaser_core.host import start_host
from generaser_core.recipes.quality import Quality
from generaser_core.shot.box import Box
from generaser_core.shot.images import Image, Mask, Matrix, Size, as_float, as_type, resize
from generaser_core.shot.plan import Window
from generaser_core.shot.read import read_clip, read_masks
from generaser_core.shot.reel import Reel
from generaser_core.shot.shot import Shot
from generaser_core.text.bipartite import BipartiteText
from generaser_core.training.scenes.actor import random_actor
from generaser_core.training.scenes.chance import sign
from generaser_core.training.scenes.effects import EFFECTS
from generaser_core.training.scenes.scene import Role, Scene

SIZE, FRAMES = (480, 272), 33
COLUMNS = "object dB", "effect gain dB", "over perfect fill dB", "identical %"


class Case(NamedTuple):
    name: str
    effect: str
    text: BipartiteText
    sources: list[Image]
    cleans: list[Image]
    masks: list[Mask]


@dataclass
class Footage:
    frames: list[Image]
    size: Size = SIZE

    def frame(self, time: float) -> Image:
        return self.frames[round(time) + FRAMES // 2]

    def camera(self, time: float) -> Matrix:
        return np.eye(3)


def backdrop(folder: Path, whole: bool) -> Footage:
    """The whole picture, or the part of it that the clip's own subject visits least."""
    frames = read_clip(folder / "video.mp4").frames[-FRAMES:]
    subject = np.mean(read_masks(folder / "mask.mp4")[-FRAMES:], axis=0)
    height, width = subject.shape
    w = width if whole else max(round(0.4 * width), 320)
    h = min(w * SIZE[1] // SIZE[0], height)
    spots = [((width - w) * x // 2, (height - h) * y // 2) for x in (1, 0, 2) for y in (2, 1, 0)]
    box = min((Box(x, y, x + w, y + h) for x, y in spots), key=lambda b: subject[b.slices].mean())
    return Footage([as_float(resize(frame[box.slices], SIZE)) for frame in frames])


def stage(rng: Generator, footage: Footage, effect: str, natural: bool) -> Scene:
    """The target crosses the frame; a bystander with an effect of its own passes in front."""
    photos = [as_type(footage.frames[0], np.uint8)]
    place = rng.uniform((0.7, 0.55), (1.05, 0.75))
    roles: list[Role] = []
    for offset, speeds in (
        ((0, 0), (0.015, 0.03)),
        (rng.uniform((-0.6, 0.05), (0.6, 0.2)), (0.004, 0.02)),
    ):
        actor = random_actor(rng, photos, SIZE, rng.uniform(0.25, 0.38), place + offset)
        velocity = np.array([sign(rng) * rng.uniform(*speeds), 0])
        own = "shadow" if roles and effect == "mirror" else effect
        roles.append(Role(replace(actor, velocity=velocity), {own: EFFECTS[own](rng, SIZE)}))
    return Scene(footage, roles[0], roles[1:], natural)


def cases(footage: Path, whole: bool, natural: bool, seed: int) -> Iterator[Case]:
    for number, video in enumerate(sorted(footage.glob("*/video.mp4"))):
        background = backdrop(video.parent, whole)
        for kind, effect in enumerate(EFFECTS):
            rng = np.random.default_rng([seed, number, kind])
            scene = stage(rng, background, effect, natural)
            text = BipartiteText(scene.target.actor.name.split()[-1], effect)
            yield Case(video.parent.name, effect, text, *scene.clip(FRAMES))


def without_dit(shot: Shot, windows: Sequence[Window]) -> Iterator[Painted]:
    reel = Reel(shot)
    plates = Plates(reel)
    for window in windows:
        reel.include(window.frames)
        frames, masks = reel.crop(window)
        yield Painted(
            window, list(map(paste_plate, frames, masks, plates.of(window, frames, masks)))
        )


def score(case: Case, frames: list[Image]) -> list[float]:
    """The four COLUMNS. The second is NaN where the effect is too faint to count."""
    scores = score_regions(case.sources, case.masks, case.cleans, frames)
    return [
        scores.object_psnr,
        scores.effect_gain,
        scores.over_perfect_fill,
        scores.identical_percent,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--model", default="nano")
    parser.add_argument("--quality", choices=get_args(Quality), default="standard")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--whole", action="store_true", help="keep each clip's subject in view")
    parser.add_argument("--natural", action="store_true", help="mask only what can be seen")
    parser.add_argument("--sheet", type=Path, help="write the middle frames, before and after")
    args = parser.parse_args()
    start_host()
    from generaser_core import erase
    from generaser_core.sampling import Sampling

    eraser = erase.load_by_name(args.model)
    scores: dict[str, list[list[float]]] = {}
    pictures = []
    for case in cases(args.footage, args.whole, args.natural, args.seed):
        shot = Shot.of(case.sources, case.masks)
        painted = list(
            erase.repaint(
                replace(eraser, prompt=case.text.prompt), shot, Sampling(quality=args.quality)
            )
        )
        ours, plain = (
            [done.frame for done in Finisher(shot).composite(results)]
            for results in (painted, without_dit(shot, [window for window, _ in painted]))
        )
        for row, frames in ((case.effect, ours), ("all", ours), ("all, DiT left out", plain)):
            scores.setdefault(row, []).append(score(case, frames))
        print(case.name, case.effect, np.round(scores["all"][-1], 1), flush=True)
        pictures.append(np.vstack([case.sources[FRAMES // 2], ours[FRAMES // 2]])[::2, ::2])

    print("", "clips", *COLUMNS, sep=" | ")
    for row, values in sorted(scores.items()):
        spread = zip(np.nanmean(values, axis=0), np.nanstd(values, axis=0), strict=True)
        print(row, len(values), *(f"{mean:.1f} ± {std:.1f}" for mean, std in spread), sep=" | ")
    if args.sheet:
        rows = [
            np.hstack(pictures[i : i + len(EFFECTS)]) for i in range(0, len(pictures), len(EFFECTS))
        ]
        cv2.imwrite(str(args.sheet), np.vstack(rows)[..., ::-1])


if __name__ == "__main__":
    main()
