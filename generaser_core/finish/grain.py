"""Puts the source's own grain back where a fill is smoother than its surroundings."""

import numpy as np

from ..shot.images import Image, Mask, blur, mean_square, per_channel, size_of
from .tiles import Tiles

SIDE = 8
# Grain is what a blur this wide removes, in the flattest share of the tiles round the hole.
WIDTH, FLATTEST = 2.0, 0.25


def regrain(fill: Image, source: Image, clear: Mask, amount: float, seed: int) -> Image:
    """Real tiles of grain are dealt over the hole, so its size and colour need no model."""
    tiles = Tiles(size_of(fill), SIDE)
    outside: Mask = tiles.cut(clear.view(np.uint8)).min(axis=1) > 0
    samples = tiles.cut(source - blur(source, WIDTH))[outside]
    if not len(samples):
        return fill
    energies = np.square(samples).mean(axis=(1, 2))
    flat = samples[energies <= np.quantile(energies, FLATTEST)]
    rng, count = np.random.default_rng(seed), len(outside)
    signs = rng.choice(np.array([-1, 1], np.float32), (count, 1, 1))
    grain = tiles.join(flat[rng.integers(len(flat), size=count)] * signs)
    present = blur(mean_square(fill - blur(fill, WIDTH)), SIDE / 2)
    lacking = np.sqrt((1 - present / (np.square(flat).mean() + 1e-12)).clip(0, 1))
    grained: Image = fill + amount * grain * per_channel(lacking, fill)
    return grained
