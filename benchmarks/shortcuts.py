"""What each sampling shortcut saves and costs on nano's trained weights.

    python benchmarks/shortcuts.py FOOTAGE

Scores the model's own output against the truth, on synthetic scenes whose backgrounds are the
first frames of FOOTAGE/*/video.mp4. docs/speed.md gives the method and the current figures.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from generaser_core.host import start_host
from generaser_core.shot.box import Box
from generaser_core.shot.crops import MARGIN
from generaser_core.shot.images import Image, as_float, as_type, size_of
from generaser_core.shot.plan import Window
from generaser_core.shot.read import open_footage
from generaser_core.shot.reel import Reel
from generaser_core.shot.shot import Shot
from generaser_core.training.scenes.backdrop import PhotoBackdrop
from generaser_core.training.scenes.scene import random_scene

# nano samples each frame by itself, so two of a scene's 33 will do. The plate draws on them all.
FRAMES = range(10, 24, 12)
# In nano's pixels, which span -1..1.
CHANGED = 2 * 5 / 255


class Case(NamedTuple):
    """`changed` marks the object and its effects."""

    inputs: dict[str, Tensor]
    clean: Tensor
    changed: Tensor


def cases(recipe: Any, photos: list[Image], count: int, seed: int) -> Iterator[Case]:
    from generaser_core.recipes.nano import pixel_latent

    size = recipe.canvas.fit((16, 9))
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        scene = random_scene(rng, PhotoBackdrop(rng, photos, size), photos, sunlit=number % 3 == 0)
        sources, cleans, masks = scene.clip()
        reel = Reel(Shot.of(sources, [mask.astype(np.float32) for mask in masks]))
        reel.include(FRAMES)
        read = recipe.reader(reel, None, None, scene.text.prompt)
        inputs = read(Window.still(FRAMES, Box.whole(size), size))
        clean = pixel_latent([as_float(cleans[index]) for index in FRAMES])
        yield Case(inputs, clean, (inputs["reference"] - clean).abs().amax(dim=1) > CHANGED)


def tight_box(case: Case, grid: int) -> Box:
    """Round the true change, with the planner's margin: what a perfect scout would give."""
    changed, mask = (
        x.flatten(0, -3).any(dim=0).numpy() for x in (case.changed, case.inputs["mask"])
    )
    margin = round(MARGIN * max(Box.around(mask).size))
    box = Box.around(changed | mask).padded(margin, size_of(mask))
    return Box(*(side // grid * grid for side in box[:2]), *(-(-s // grid) * grid for s in box[2:]))


@torch.inference_mode()
def erased(model: Any, case: Case, shortcuts: Any) -> Tensor:
    from generaser_core.model.patch import to_conditioning
    from generaser_core.recipes.loading import recipe_of
    from generaser_core.sampling import Conditioned, Sampling, sample

    recipe, result = recipe_of(model), case.inputs["reference"].clone()
    part = (..., *tight_box(case, recipe.canvas.grid).slices) if shortcuts.tight_crop else (...,)
    full, grid = result[part].shape[-2:], recipe.canvas.grid
    size = [round(side * shortcuts.pixels**0.5 / grid) * grid for side in full]
    inputs = {name: scaled(x[part], size) if x.ndim == 5 else x for name, x in case.inputs.items()}
    inputs["mask"] = inputs["mask"].ceil()
    window = Conditioned(to_conditioning({recipe.family: inputs}), 0 * inputs["reference"])
    with patch.object(recipe, "draft", shortcuts):
        painted = sample(model, window, Sampling(quality="draft"))
    # As finishing does, this keeps the source's own detail outside the mask.
    detail = result[part] - scaled(inputs["reference"], full)
    result[part] = scaled(painted, full) + detail * (1 - scaled(inputs["mask"], full).ceil())
    return result.clamp(-1, 1)


def scaled(latent: Tensor, size: Sequence[int]) -> Tensor:
    return F.interpolate(latent[:, :, 0], tuple(size), mode="bilinear", antialias=True)[:, :, None]


def score(case: Case, result: Tensor) -> list[float]:
    """PSNR over the frame, and over the object and its effects."""
    error = ((result - case.clean) / 2).square().mean(dim=1)
    return [-10 * float(part.mean().log10()) for part in (error, error[case.changed])]


def rows(recipe: Any) -> list[tuple[str, Any, str]]:
    """A name, its shortcuts, and the earlier row that it is compared with."""
    from generaser_core.recipes.quality import DRAFT, Shortcuts

    fewer = Shortcuts(steps=DRAFT.steps)
    solver = replace(fewer, sampler=DRAFT.sampler)
    return [
        ("reference", Shortcuts(), "reference"),
        ("standard", recipe.standard, "reference"),
        ("draft", recipe.draft, "reference"),
        ("the large models' draft", DRAFT, "reference"),
        ("fewer steps", fewer, "reference"),
        ("second order", solver, "fewer steps"),
        ("refresh", replace(solver, refresh=DRAFT.refresh), "second order"),
        ("focus", replace(solver, focus_below=DRAFT.focus_below), "second order"),
        ("tight crop", replace(solver, tight_crop=True), "second order"),
        ("half the pixels", replace(solver, pixels=0.5), "second order"),
    ]


def first_frame(video: Path) -> Image:
    footage = open_footage(video)
    return as_type(footage.cursor()(0).rgb(Box.whole(footage.size)).clip(0, 1), np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--model", default="nano", help="or a training run's folder")
    parser.add_argument("--scenes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=4242)
    parser.add_argument("--rows", type=int, help="only the first so many")
    args = parser.parse_args()
    start_host()
    from generaser_core.erase import load_by_name
    from generaser_core.recipes.loading import recipe_of

    model = load_by_name(args.model).model
    photos = [first_frame(video) for video in sorted(args.footage.glob("*/video.mp4"))]
    scenes = list(cases(recipe_of(model), photos, args.scenes, args.seed))
    scores, seconds = {}, {}
    print("", "against", "speed-up", "frame, dB", "gain", "change, dB", "gain", sep=" | ")
    for name, shortcuts, base in rows(recipe_of(model))[: args.rows]:
        start = time.process_time()
        scores[name] = np.array([score(case, erased(model, case, shortcuts)) for case in scenes])
        seconds[name] = time.process_time() - start
        cells = [
            f"{psnr.mean():.2f} | {gain.mean():+.2f} ± {gain.std(ddof=1) / len(gain) ** 0.5:.2f}"
            for psnr, gain in zip(scores[name].T, (scores[name] - scores[base]).T, strict=True)
        ]
        print(name, base, f"{seconds[base] / seconds[name]:.1f}", *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
