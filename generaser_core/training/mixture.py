"""Several data sets as one endless sequence of examples."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .cache import Entry
from .data import Example


class Mixture:
    """Sets take turns by their shares, whatever their sizes. Each is shuffled anew every epoch."""

    def __init__(self, shares: Sequence[tuple[list[Entry], int]], seed: Sequence[int]) -> None:
        self.sets, self.seed = [entries for entries, _ in shares], seed
        self.turns = [(n, k, share) for n, (_, share) in enumerate(shares) for k in range(share)]
        self._order = lru_cache(2 * len(shares))(self._shuffle)

    def __getitem__(self, index: int) -> Example:
        entry, version = self.draw(index)
        return entry.example(version)

    def draw(self, index: int) -> tuple[Entry, int]:
        """A triplet, and which of its versions: the next one in each epoch."""
        lap, turn = divmod(index, len(self.turns))
        number, nth, share = self.turns[turn]
        epoch, place = divmod(lap * share + nth, len(self.sets[number]))
        chosen = int(self._order(number, epoch)[place])
        entry = self.sets[number][chosen]
        return entry, (chosen + epoch) % len(entry.versions)

    def _shuffle(self, number: int, epoch: int) -> Any:
        rng = np.random.default_rng([*self.seed, epoch, 2, number])
        return rng.permutation(len(self.sets[number]))
