"""The counted cost of a remover's whole job on a clip, with the real planner and the real focus.

Random weights find no effects, so nano's mattes say what the remover would change.
"""

from types import SimpleNamespace
from typing import Any, cast

import numpy as np
import torch
from counting import CELL, Prices, token_count
from torch import Tensor

from generaser_core.finish.outlook import Painted
from generaser_core.model.focus import find_focus
from generaser_core.planner import Planner
from generaser_core.recipes.wan import fold_frames
from generaser_core.sampling import Sampling
from generaser_core.shot.box import Box, pieces
from generaser_core.shot.images import Mask, resize_mask, size_of
from generaser_core.shot.plan import Window
from generaser_core.shot.shot import Shot
from generaser_core.shot.spans import spans

# ROSE's authors run CFG with two equal prompts.
AUTHORS_PASSES = {"ROSE": 2}
REFERENCE = Sampling(quality="reference")


class DryRun(Planner):
    """A planner that is its own painter, and in the place of painting adds up the cost."""

    def __init__(self, prices: Prices, shot: Shot, mattes: Mask, sampling: Sampling) -> None:
        self.recipe, self.reel = prices.recipe, SimpleNamespace(shot=shot, include=len)
        super().__init__(cast(Any, self), sampling.quality)
        self._prices, self._mattes, self.flops = prices, mattes, 0.0
        self._to_frame = shot.whole.to_frame(size_of(mattes[0]))
        for window in self.windows():
            painted = self.paint(window, sampling)
            while wider := self.widened(painted):
                painted = self.paint(wider, sampling)

    def paint(self, window: Window, sampling: Sampling) -> Painted:
        focused = self._focused_tokens(window) if self._prices.passes(sampling)[True] else 0
        self.flops += self._prices.vae(window) + self._prices.dit(window, sampling, focused)
        return Painted(window, [])

    def _changes(self, painted: Painted, every: int = 1) -> list[tuple[int, Box]]:
        window = painted.window
        seen = [
            (index, piece.moved(self._to_frame).meet(box))
            for index, box in list(zip(window.frames, window.boxes, strict=True))[::every]
            for piece in pieces(self._mattes[index])
        ]
        return [(index, change) for index, change in seen if change.area]

    def _focused_tokens(self, window: Window) -> int:
        changed = self._matte_on_grid(window)
        focus = find_focus(changed, 0 * changed, changed, (1, 2, 2))
        assert focus.tokens.numel() <= token_count(window)
        return focus.tokens.numel()

    def _matte_on_grid(self, window: Window) -> Tensor:
        from_frame, whole = np.linalg.inv(self._to_frame), Box.whole(size_of(self._mattes[0]))
        cells = window.size[0] // CELL, window.size[1] // CELL
        maps = [
            resize_mask(self._mattes[index][box.moved(from_frame).meet(whole).slices], cells)
            for index, box in zip(window.frames, window.boxes, strict=True)
        ]
        maps += maps[-1:] * (window.padded_length - len(maps))
        return fold_frames(torch.from_numpy(np.stack(maps)).float())


def authors_flops(prices: Prices, shot: Shot) -> float:
    """Whole frames, cut into pieces of the native length without overlap."""
    length, frames = prices.recipe.canvas.frames, range(shot.count)
    cuts = [frames[start : start + length] for start in frames[::length]]
    return _whole_frames(prices, shot, cuts, AUTHORS_PASSES.get(prices.recipe.family, 1))


def uncropped_flops(prices: Prices, shot: Shot) -> float:
    """Whole frames in this pack's windows and passes, so that only the region shortcuts differ."""
    return _whole_frames(prices, shot, list(spans(shot, prices.recipe.canvas)), 1)


def _whole_frames(prices: Prices, shot: Shot, cuts: list[range], repeats: int) -> float:
    canvas = prices.recipe.canvas
    windows = [Window.still(c, shot.whole, canvas.fit(shot.size), canvas.frame_step) for c in cuts]
    return sum(prices.vae(w) + repeats * prices.dit(w, REFERENCE) for w in windows)
