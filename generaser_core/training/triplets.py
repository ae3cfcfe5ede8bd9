"""Data sets of source, mask and clean clips, in the layouts of ROSE, VOR and `generaser synth`."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from ..errors import GenEraserError
from ..shot.images import Image, Mask, size_of
from ..shot.read import read_clip, stream_masks
from ..shot.shot import Shot
from ..text.bipartite import BipartiteText

CLIP_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".png", ".jpg", ".jpeg"}


class Layout(NamedTuple):
    """The names of three folders side by side, whose clips pair up by name."""

    source: str
    mask: str
    clean: str


VOR = Layout("FG_BG", "MASK", "BG")
ROSE = Layout("Unedited", "Masked", "Edited")
TEXT = "TEXT"


@dataclass(frozen=True)
class Triplet:
    """`name` is unique in its data set, as in "Shadow/example-1". `text` may not exist yet."""

    name: str
    category: str
    source: Path
    mask: Path
    clean: Path | None
    text: Path


class Frames(NamedTuple):
    """As many of each and at one size. Frames are RGB in their file's own depth."""

    source: list[Image]
    masks: list[Mask]
    clean: list[Image] | None


def find_triplets(root: Path, masks: Path | None = None) -> tuple[list[Triplet], list[str]]:
    """The triplets at any depth under `root`, and a message for each one that lacks a file.

    `masks` is a root of their own, as VOR's training masks have. No clip is opened.
    """
    for folder in (root, masks):
        if folder and not folder.is_dir():
            raise GenEraserError(f"{folder} is not a folder. Check the path.")
    triplets, broken = [], []
    for folder, layout in _categories(root):
        for found in _pair_up(root, folder, layout, masks):
            if isinstance(found, Triplet):
                triplets.append(found)
            else:
                broken.append(found)
    if not triplets and not broken:
        raise GenEraserError(
            f"{root} holds no clips in a known layout. It needs folders named {', '.join(VOR)} "
            f"(VOR and `generaser synth`) or {', '.join(ROSE)} (ROSE)."
        )
    return triplets, broken


def read_triplet(triplet: Triplet) -> Frames:
    """The error for a broken triplet starts with its name."""
    try:
        source = _colours(triplet.source)
        shot = Shot.of(source, stream_masks(triplet.mask))
        masks = [shot.masks[index].within(shot.whole) for index in shot.frames]
        clean = _colours(triplet.clean) if triplet.clean else None
        if clean and _describe(clean) != _describe(source):
            raise GenEraserError(
                f"The source has {_describe(source)} and the clean clip {_describe(clean)}. "
                "Export both alike."
            )
    except GenEraserError as error:
        raise GenEraserError(f"{triplet.name}: {error}") from error
    except OSError as error:
        raise GenEraserError(
            f"{triplet.name}: one of its files is empty or cannot be read ({error}). Copy it again."
        ) from error
    return Frames(source, masks, clean)


def read_text(triplet: Triplet) -> BipartiteText:
    """Empty where the triplet has no text file."""
    if not triplet.text.exists():
        return BipartiteText()
    try:
        return TypeAdapter(BipartiteText).validate_json(
            triplet.text.read_text(encoding="utf-8-sig"), extra="forbid"
        )
    except (UnicodeDecodeError, ValidationError) as error:
        raise GenEraserError(
            f"{triplet.name}: {triplet.text} is not UTF-8 JSON with the texts object, effects and "
            "background. Mend it, or delete it and run `generaser caption`."
        ) from error


def _categories(root: Path) -> Iterator[tuple[Path, Layout]]:
    for name, children, _ in os.walk(root, followlinks=True):
        layouts = [layout for layout in (VOR, ROSE) if _child(Path(name), layout.source)]
        yield from ((Path(name), layout) for layout in layouts)
        parts = {part.casefold() for layout in layouts for part in (*layout, TEXT)}
        children[:] = sorted(c for c in children if c.casefold() not in parts and _is_wanted(c))


def _pair_up(
    root: Path, folder: Path, layout: Layout, mask_root: Path | None
) -> Iterator[Triplet | str]:
    place = folder.relative_to(root)
    folders = {kind: _child(folder, name) for kind, name in layout._asdict().items()}
    if mask_root:
        folders["mask"] = _child(mask_root / place, layout.mask) or mask_root / place
    if not folders["clean"]:
        del folders["clean"]  # As in VOR-Wild, which has no ground truth.
    clips = {kind: _clips(part) for kind, part in folders.items()}
    texts = _child(folder, TEXT) or folder / TEXT
    for stem in sorted({stem for by_stem in clips.values() for stem in by_stem}):
        name = (place / stem).as_posix()
        faults = [
            f"{len(found[stem]) or 'no'} {kind} clip{'s' * bool(found[stem])} of that name in "
            f"{folders[kind] or folder / getattr(layout, kind)}"
            for kind, found in clips.items()
            if len(found[stem]) != 1
        ]
        if faults:
            yield f"{name}: {' and '.join(faults)}."
        else:
            paths = {kind: found[stem][0] for kind, found in clips.items()}
            parts = paths["source"], paths["mask"], paths.get("clean"), texts / f"{stem}.json"
            yield Triplet(name, folder.absolute().name, *parts)


def _child(folder: Path, name: str) -> Path | None:
    """A subfolder, in upper or lower case."""
    children = folder.iterdir() if folder.is_dir() else ()
    return next((c for c in children if c.name.casefold() == name.casefold() and c.is_dir()), None)


def _clips(folder: Path | None) -> defaultdict[str, list[Path]]:
    """Videos, stills and folders of frames, by their names without the extension."""
    clips = defaultdict(list)
    for path in folder.iterdir() if folder and folder.is_dir() else ():
        if _is_wanted(path.name) and (path.suffix.lower() in CLIP_SUFFIXES or path.is_dir()):
            clips[path.name if path.is_dir() else path.stem].append(path)
    return clips


def _is_wanted(name: str) -> bool:
    return not name.startswith((".", "__MACOSX"))


def _colours(path: Path) -> list[Image]:
    return [frame[..., :3] for frame in read_clip(path).frames]


def _describe(frames: list[Image]) -> str:
    return "{} frames of {}x{}".format(len(frames), *size_of(frames[0]))
