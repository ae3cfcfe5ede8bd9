"""Progress on a terminal."""

from tqdm import tqdm

LAYOUT = "{l_bar}{bar}| {n:.0f}/{total} frames [{elapsed}<{remaining}]"


class Bars:
    """A Progress that shows one stage at a time, and nothing where output is redirected."""

    def __init__(self) -> None:
        self._stage, self._bar = "", tqdm(disable=True)

    def __call__(self, stage: str, done: float, total: int) -> None:
        if stage != self._stage:
            self.close()
            self._stage = stage
            self._bar = tqdm(desc=stage, total=total, bar_format=LAYOUT, leave=False, disable=None)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        self._bar.close()
