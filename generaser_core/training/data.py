"""Batches of synthetic pairs for nano. A batch depends only on its seed and its index."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..finish.plate import expose_like, median_plate, usable_pixels
from ..model.branches import Conditions, batch_conditions
from ..recipes.nano import Nano, mask_latent, pixel_latent, pooled_latent
from ..shot.box import Box
from ..shot.images import Image, Matrix, Size, as_type, grow, size_of
from ..text.bipartite import BipartiteText
from .config import Stage
from .scenes import flaws
from .scenes.backdrop import PhotoBackdrop
from .scenes.chance import pick
from .scenes.hard import hard_scene
from .scenes.scene import random_scene

FRAMES_PER_SCENE = 8
GROUPS_IN_TURN = 16
ASPECTS = ((16, 9), (16, 9), (16, 9), (16, 9), (2, 1), (4, 3), (1, 1), (10, 16))
# Most of a frame is background, so most batches show only the target's surroundings.
CLOSE_UP_SHARE, CLOSE_UP = 0.7, (104, 64)
# Scenes without a sound echo, as when the clip is one image or the mask holds several objects.
UNFOLLOWED_SHARE = 0.15
# A pixel is affected by the target if erasing it changes a channel by more than this.
AFFECTED = 5 / 255


class Example(NamedTuple):
    conditions: Conditions
    clean: Tensor
    affected: Tensor


def batch_examples(examples: Sequence[Example]) -> Example:
    conditions, clean, affected = zip(*examples, strict=True)
    return Example(batch_conditions(list(conditions)), torch.cat(clean), torch.cat(affected))


class SyntheticPairs:
    def __init__(
        self, recipe: Nano, photos: Sequence[Image], stage: Stage, seed: Sequence[int]
    ) -> None:
        self.recipe, self.photos, self.stage, self.seed = recipe, photos, stage, seed
        self._scene = lru_cache(GROUPS_IN_TURN * stage.batch)(self._render_scene)

    def __getitem__(self, index: int) -> Example:
        """A step shows a frame of each scene in a group. Groups take turns until they are used."""
        step, member = divmod(index, self.stage.batch)
        turn, group = divmod(step, GROUPS_IN_TURN)
        lap, frame = divmod(turn, FRAMES_PER_SCENE)
        return self._scene(lap * GROUPS_IN_TURN + group, member)[frame]

    def _render_scene(self, group: int, member: int) -> list[Example]:
        """The scenes of a group have one size, so that they make a batch."""
        shared = np.random.default_rng([*self.seed, group])
        size = self.recipe.canvas.fit(pick(shared, ASPECTS))
        rng = shared.spawn(member + 1)[member]
        examples = self.draw_scene(rng, size)
        if shared.random() < CLOSE_UP_SHARE:
            return [_close_up(rng, example) for example in examples]
        return examples

    def draw_scene(self, rng: Generator, size: Size) -> list[Example]:
        """Some frames of one scene, in random order, each with a plate made from the others."""
        hard = self.stage.hard > 0 and rng.random() < self.stage.hard
        sunlit = not hard and self.stage.sunlit > 0 and rng.random() < self.stage.sunlit
        backdrop = PhotoBackdrop(rng, self.photos, size)
        if hard:
            scene = hard_scene(rng, backdrop, self.photos)
            sunlit = set(scene.target.effects) == {"shadow"} and rng.random() < 0.6
        else:
            scene = random_scene(rng, backdrop, self.photos, sunlit)
        segment, record = flaws.rough_masks(rng), flaws.sensor(rng)
        drift, imperfect = flaws.tracking_drift(rng, size), rng.random() < self.stage.imperfect
        times = rng.permutation(np.linspace(-16, 16, FRAMES_PER_SCENE) * rng.uniform(0.6, 1.1))
        frames = [scene.render(time) for time in times.tolist()]
        gains = map(flaws.auto_exposure(rng, size), times.tolist()) if sunlit else repeat(1)
        pairs = [record(f.source * g, f.clean * g) for f, g in zip(frames, gains, strict=False)]
        masks = [segment(frame.cover) for frame in frames]
        cameras = [scene.backdrop.camera(time) for time in times]
        pixels = [
            usable_pixels(as_type(p[0], np.uint8), m) for p, m in zip(pairs, masks, strict=True)
        ]

        plates, unshade = [], set(scene.target.effects) <= {"shadow"}
        for i, (source, _) in enumerate(pairs):
            from_frame = np.linalg.inv(cameras[i])
            views = [
                _seen_through(pixels[j], drift(times[j] - times[i]) @ cameras[j] @ from_frame)
                for j in range(len(pairs))
                if j != i
            ]
            # Single images and very short clips have few views or none.
            views = views[: rng.integers(3)] if rng.random() < 0.06 else views
            plates.append(expose_like(source, median_plate(source, masks[i], views, unshade)))
        followed = flaws.misplaced(rng, masks) if rng.random() < UNFOLLOWED_SHARE else masks
        pooled = pooled_latent([source for source, _ in pairs], followed, plates)

        examples = []
        for i, (source, clean) in enumerate(pairs):
            changed = (np.abs(source - clean) > AFFECTED).view(np.uint8)
            affected = grow((changed[..., 0] | changed[..., 1] | changed[..., 2]) > 0, 1) | masks[i]
            unsaid = sunlit and rng.random() < 0.2
            prompt = "" if unsaid else _partial_text(rng, scene.text).prompt
            text = self.recipe.embed_text(prompt, None)
            video = pixel_latent([source]), mask_latent([masks[i]]), pooled[i : i + 1]
            target = flaws.second_take(rng, clean) if imperfect else clean
            examples.append(
                Example(Conditions(*video, *text), pixel_latent([target]), mask_latent([affected]))
            )
        return examples


def _seen_through(view: Image, motion: Matrix) -> Image:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(view, motion, size_of(view), flags=flags)


def _close_up(rng: Generator, example: Example) -> Example:
    height, width = example.affected.shape[-2:]
    changed = example.affected.squeeze().numpy() > 0
    box = Box.around(changed) if changed.any() else Box(0, 0, width, height)
    spans = []
    for first, last, side, wanted in (
        (box.top, box.bottom, height, CLOSE_UP[1]),
        (box.left, box.right, width, CLOSE_UP[0]),
    ):
        length = min(wanted, side)
        start = int(np.clip((first + last - length) / 2 + rng.normal(0, 6), 0, side - length))
        spans.append(slice(start, start + length))
    rows, columns = spans
    *video, text, empty_text = example.conditions
    reference, mask, masked, clean, affected = (
        x[..., rows, columns].clone() for x in (*video, example.clean, example.affected)
    )
    return Example(Conditions(reference, mask, masked, text, empty_text), clean, affected)


def _partial_text(rng: Generator, text: BipartiteText) -> BipartiteText:
    """People leave fields empty, and rarely name a colour."""
    if rng.random() < 0.5:
        text = replace(text, object=text.object.split()[-1])
    odds = {"object": 0.15, "effects": 0.12, "background": 0.65}
    return replace(text, **{field: "" for field, chance in odds.items() if rng.random() < chance})
