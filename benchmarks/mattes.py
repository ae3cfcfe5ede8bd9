"""nano's mattes for the clips of a footage folder, kept on disk because they take minutes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from generaser_core.erase import Job, load_by_name
from generaser_core.finish.composite import Finished
from generaser_core.shot.images import Mask, at_most, resize, size_of
from generaser_core.shot.read import open_footage, stream_masks
from generaser_core.shot.shot import Shot

AREA = 480 * 270


def shot_and_mattes(clip: Path, cache: Path) -> tuple[Shot, Mask]:
    """The mattes are [t, h, w], of the whole frame at no more than AREA."""
    shot = Shot(open_footage(clip / "video.mp4"), stream_masks(clip / "mask.mp4"))
    path, size = cache / f"{clip.name}.npz", at_most(shot.size, AREA)

    def save(frames: Iterator[Finished]) -> None:
        np.savez_compressed(path, mattes=[resize(done.matte, size) > 0.5 for done in frames])

    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        Job(load_by_name("nano"), shot).run(save)
    return shot, np.load(path)["mattes"]


def masks_like(shot: Shot, mattes: Mask) -> Mask:
    """The object alone, in the form of these mattes."""
    return np.stack([shot.masks[i].within(shot.whole, size_of(mattes[0])) for i in shot.frames])
