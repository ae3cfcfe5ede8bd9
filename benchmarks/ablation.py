"""Prints, as a Markdown table, what each of the paper's ideas is worth to a nano.

    python benchmarks/ablation.py PHOTOS [--model runs/nano]

PHOTOS is the folder that the model was trained on. docs/ablation.md gives the method and the table.
"""

import argparse
from collections.abc import Iterator, Sequence
from itertools import count, islice, product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from einops import rearrange
from no_dit import paste_plate
from torch import Tensor, nn

from generaser_core.errors import GenEraserError
from generaser_core.host import PACK, start_host

# ruff: noqa: E402
start_host()  # What follows imports ComfyUI.

import comfy.model_management

from generaser_core.erase import pair_experts
from generaser_core.evaluation.metrics import over_frames, psnr
from generaser_core.evaluation.regions import score_regions
from generaser_core.model.branches import Conditions
from generaser_core.model.denoiser import Denoiser
from generaser_core.model.guidance import Guidance
from generaser_core.model.patch import predictor_of, to_conditioning
from generaser_core.recipes.loading import NANO, load_folder
from generaser_core.recipes.nano import Nano
from generaser_core.sampling import Conditioned, Sampling, sample
from generaser_core.shot.images import Image, Matrix
from generaser_core.training.config import NanoConfig, Stage, read_config
from generaser_core.training.data import Example, SyntheticPairs, batch_examples
from generaser_core.training.noise import NoiseRange, add_noise
from generaser_core.training.optimiser import learning_rate_factor, make_optimisers
from generaser_core.training.scenes.backdrop import load_photos

SCALES = (1.0, 1.5, 2.0, 3.0)
STEPS = 2
# Training seeds a scene with a job's number, 0 to 4, in second place.
CONTROL_SEED, HELD_OUT_SEED = (0, 5), (0, 6)
# Fixed, so that every model is scored on the same scenes.
MIXTURE = Stage(steps=1, batch=1, learning_rate=1, sunlit=0.3, hard=0.5)
FULL, FUSED = Guidance("single"), Guidance("ld_cfg")
COLUMNS = "Frame", "Against the full branch", "Object", "Effect gain", "Paper: ROSE / VOR-Eval"
# The PSNR columns of the paper's Table 5.
PAPER = {
    "MC-CFG, mean of 16 scale pairs": "32.69 / 23.69",
    "MC-CFG, default scales": "32.91 / 23.79",
    "Simple Linear": "32.16 / 23.41",
    "LD-CFG": "33.33 / 23.91",
}


def pictures(latent: Tensor) -> list[Image]:
    return list(rearrange((latent.clamp(-1, 1) + 1) / 2, "b c 1 h w -> b h w c").cpu().numpy())


def masks_of(scenes: Example) -> list[Image]:
    return list(rearrange(scenes.conditions.mask > 0, "b 1 1 h w -> b h w").numpy())


def score(scenes: Example, results: Sequence[Image]) -> Matrix:
    """For each scene, in dB: the frame's PSNR, the object's, and the gain in the effect."""
    sources, cleans = pictures(scenes.conditions.reference), pictures(scenes.clean)
    rows = []
    for source, mask, clean, result in zip(sources, masks_of(scenes), cleans, results, strict=True):
        regions = score_regions([source], [mask], [clean], [result])
        frame = over_frames(psnr, [result], [clean])
        rows.append([frame, regions.object_psnr, regions.effect_gain])
    return np.array(rows)


def held_out(recipe: Nano, photos: Sequence[Image]) -> Iterator[Example]:
    """One frame of each scene, where it has both an object and an effect to score."""
    pairs = SyntheticPairs(recipe, photos, MIXTURE, HELD_OUT_SEED)
    for number in count():
        rng = np.random.default_rng([*HELD_OUT_SEED, number])
        example = pairs.draw_scene(rng, recipe.canvas.fit((16, 9)))[0]
        if np.isfinite(score(example, pictures(example.conditions.reference))).all():
            yield example


def add_simple_linear(expert: Any, pairs: SyntheticPairs, boundary: float) -> None:
    """The paper's control: a linear layer on each block's output, trained as stage II is."""
    recipe, dit = predictor_of(expert), expert.model.diffusion_model.requires_grad_(False)
    layers = nn.ModuleList(nn.Linear(dit.dim, dit.dim) for _ in dit.blocks)
    for weight in layers.parameters():
        nn.init.zeros_(weight)
    for block, layer in zip(dit.blocks, layers, strict=True):
        block.register_forward_hook(lambda _, __, x, layer=layer: x + layer.to(x.device)(x))

    stage, levels = pairs.stage, NoiseRange(recipe.role, boundary, recipe.shift)
    [optimiser] = make_optimisers(layers, stage.learning_rate)
    comfy.model_management.in_training = True  # The host's inference kernels have no backward.
    for step in range(stage.steps):
        indices = range(step * stage.batch, (step + 1) * stage.batch)
        rngs = [np.random.default_rng([*CONTROL_SEED, index, 1]) for index in indices]
        drawn = add_noise([pairs[index] for index in indices], rngs, levels)
        seen, clean, affected = drawn.batch
        output = Denoiser(dit, None, recipe, {}).output(drawn.x, drawn.sigma, seen)
        recipe.loss(output, clean, affected, seen).backward()
        nn.utils.clip_grad_norm_(layers.parameters(), 1.0)
        factor = learning_rate_factor(step, stage.steps)
        optimiser.param_groups[0]["lr"] = factor * optimiser.defaults["lr"]
        optimiser.step()
        optimiser.zero_grad()
    comfy.model_management.in_training = False


@torch.inference_mode()
def repaint(model: Any, given: Conditions, guidance: Guidance) -> list[Image]:
    window = Conditioned(to_conditioning({"nano": given._asdict()}), 0 * given.reference)
    sampling = Sampling(steps=STEPS, guidance=guidance, quality="reference")
    return pictures(sample(model, window, sampling))


def ablate(locator: Any, preserver: Any, control: Any, scenes: Example) -> dict[str, Matrix]:
    """The scores of each row of the table."""
    both, given = pair_experts(locator, preserver), scenes.conditions
    unprompted = given._replace(text=given.empty_text)

    def run(model: Any, guidance: Guidance, seen: Conditions = given) -> Matrix:
        return score(scenes, repaint(model, seen, guidance))

    grid = {pair: run(both, Guidance("mc_cfg", *pair)) for pair in product(SCALES, SCALES)}
    full = grid[1, 1]  # Eq. 1-3 come to the full branch there.
    guided = sorted(grid.keys() - {(1, 1)}, key=lambda pair: grid[pair][:, 0].mean())
    best, worst = ("mask {:g}, text {:g}".format(*guided[rank]) for rank in (-1, 0))
    plates = pictures(given.masked[:, :3])
    pasted = map(paste_plate, pictures(given.reference), masks_of(scenes), plates)
    return {
        "Full branch alone": full,
        "MC-CFG, mean of 16 scale pairs": np.mean(list(grid.values()), axis=0),
        "MC-CFG, default scales": grid[Guidance.mask_scale, Guidance.text_scale],
        f"MC-CFG, best guided pair: {best}": grid[guided[-1]],
        f"MC-CFG, worst pair: {worst}": grid[guided[0]],
        "Simple Linear": run(control, FULL),
        "LD-CFG": run(both, FUSED),
        "LD-CFG, Locator alone": run(locator, FUSED),
        "LD-CFG, Preserver alone": run(preserver, FUSED),
        "LD-CFG, no text": run(both, FUSED, unprompted),
        "Full branch, no text": run(both, FULL, unprompted),
        "No DiT": score(scenes, list(pasted)),
    }


def table(rows: dict[str, Matrix]) -> str:
    """Means and standard deviations; the differences, scene by scene, have a standard error."""
    lines = [["", *COLUMNS], ["---"] * (len(COLUMNS) + 1)]
    for name, scores in rows.items():
        frame, *regions = (f"{x.mean():.2f} ± {x.std(ddof=1):.1f}" for x in scores.T)
        lead = (scores - rows["Full branch alone"])[:, 0]
        paired = f"{lead.mean():+.2f} ± {lead.std(ddof=1) / len(lead) ** 0.5:.2f}"
        lines.append([name, frame, paired if lead.any() else "", *regions, PAPER.get(name, "")])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def measure(folder: Path, config_file: Path, photo_folder: Path, scene_count: int) -> str:
    config, photos = read_config(config_file), load_photos(photo_folder)
    (locator, preserver), controls = load_folder(folder), load_folder(folder)
    recipe = predictor_of(locator)
    if not (isinstance(recipe, Nano) and isinstance(config, NanoConfig)):
        raise GenEraserError("The ablation is for the nano family. Give a nano and its config.")
    if scene_count < 2:
        raise GenEraserError("A spread needs at least two scenes. Raise --scenes.")
    pairs = SyntheticPairs(recipe, photos, config.fusion, CONTROL_SEED)
    for expert in controls:
        add_simple_linear(expert, pairs, config.boundary)
    scenes = batch_examples(list(islice(held_out(recipe, photos), scene_count)))
    return table(ablate(locator, preserver, pair_experts(*controls), scenes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--model", default="nano", help="nano, or a training run's folder")
    parser.add_argument(
        "--config",
        type=Path,
        default=PACK / "configs" / "nano-echo.toml",
        help="the model's; Simple Linear is trained by its [fusion]",
    )
    parser.add_argument("--scenes", type=int, default=64)
    args = parser.parse_args()
    folder = NANO if args.model == "nano" else Path(args.model)
    try:
        print(measure(folder, args.config, args.photos, args.scenes))
    except (GenEraserError, OSError) as error:
        raise SystemExit(error) from error


if __name__ == "__main__":
    main()
