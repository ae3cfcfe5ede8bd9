"""Where the frames to score come from: a model, or a folder of another tool's results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import GenEraserError
from ..recipes.quality import Quality
from ..shot.footage import SMALLEST
from ..shot.images import Image, Size, resize, resize_mask, size_of
from ..shot.read import read_clip
from ..training.triplets import CLIP_SUFFIXES, Frames, Triplet, read_text

Results = Callable[[Triplet, Frames], Sequence[Image]]


@dataclass(frozen=True)
class Extent:
    """The first so many frames of each clip, at this size. None takes the clip's own."""

    count: int | None = None
    size: Size | None = None

    def fit(self, frames: Sequence[Image]) -> list[Image]:
        return [resize(f, self.size) if self.size else f for f in frames[: self.count]]

    def fit_all(self, frames: Frames) -> Frames:
        source = self.fit(frames.source)
        size = size_of(source[0])
        if min(size) < SMALLEST:
            raise GenEraserError(f"Frames under {SMALLEST} pixels a side are too small to score.")
        masks = [resize_mask(mask, size) for mask in frames.masks[: self.count]]
        if not any(mask.any() for mask in masks):
            raise GenEraserError(f"The object appears after frame {len(masks)}. Raise --frames.")
        return Frames(source, masks, frames.clean and self.fit(frames.clean))


def from_model(name: str, seed: int, quality: Quality) -> Results:
    """Each clip erased as `generaser erase` would, with its caption if it has one."""
    from .. import erase
    from ..sampling import Sampling

    eraser = erase.load_by_name(name)

    def results(triplet: Triplet, frames: Frames) -> Sequence[Image]:
        prompted = replace(eraser, prompt=read_text(triplet).prompt)
        sampling = Sampling(seed, quality=quality)
        return erase.erase_frames(prompted, frames.source, frames.masks, sampling)

    return results


def from_folder(folder: Path, extent: Extent) -> Results:
    """A video or a folder of images for each triplet, under the triplet's name."""
    if not folder.is_dir():
        raise GenEraserError(f"{folder} is not a folder. Check the path.")

    def results(triplet: Triplet, frames: Frames) -> Sequence[Image]:
        path = _find(folder / triplet.name)
        found = extent.fit([frame[..., :3] for frame in read_clip(path).frames])
        ours, theirs = ((len(clip), *size_of(clip[0])) for clip in (frames.source, found))
        if ours != theirs:
            least = min(len(found), len(frames.source)), *theirs[1:]
            raise GenEraserError(
                f"{path} has "
                + "{} frames of {}x{}, and the source {} of {}x{}. ".format(*theirs, *ours)
                + "To score both alike, add --frames {} --size {}x{}.".format(*least)
            )
        return found

    return results


def _find(stem: Path) -> Path:
    found = [
        path
        for path in stem.parent.glob("*")
        if (path.is_dir() and path.name == stem.name)
        or (path.stem == stem.name and path.suffix.lower() in CLIP_SUFFIXES)
    ]
    if len(found) != 1:
        raise GenEraserError(
            f"There must be one result, such as {stem}.mp4, and there are {len(found)}."
        )
    return found[0]
