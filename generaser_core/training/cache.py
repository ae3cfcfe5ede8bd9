"""Latents and embedded text on disk, so that neither the VAE nor umt5 runs beside the DiT.

A file's name is a digest of all that went into it, so a stale one is never read.
"""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import comfy.model_management
import folder_paths
import numpy as np
import torch
import torch.nn.functional as F
from accelerate import Accelerator
from accelerate.utils import gather_object
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm import tqdm

from ..errors import GenEraserError
from ..model.branches import Conditions
from ..model.checkpoint import replacing
from ..recipes.catalogue import PART_LOADERS
from ..recipes.removers.base import TEXT_TOKENS
from ..recipes.wan import WanRecipe, embed_umt5
from ..recipes.weights import reading
from .augment import cut
from .config import WanConfig
from .data import Example
from .triplets import Frames, Triplet, find_triplets, read_text, read_triplet

# Raise it when the same inputs come to be encoded differently.
FORMAT = 1
NAMED_IN_LOG = 10
Item = TypeVar("Item")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """A triplet, and its files in the cache. Version 0 is not augmented."""

    triplet: Triplet
    prompt: str
    versions: tuple[Path, ...]
    text: Path
    empty_text: Path

    @property
    def key(self) -> list[str]:
        return [path.stem for path in (*self.versions, self.text)]

    def example(self, version: int) -> Example:
        *video, clean = _read(self.versions[version], "reference", "mask", "masked", "clean")
        texts = (_read(path, "text")[0] for path in (self.text, self.empty_text))
        padded = (F.pad(text, (0, 0, 0, TEXT_TOKENS - text.shape[1])) for text in texts)
        # Which pixels are affected matters to nano's loss alone.
        return Example(Conditions(*video, *padded), clean, affected=torch.empty(1, 0))


class Cache:
    def __init__(self, config: WanConfig, recipe: WanRecipe, accelerator: Accelerator) -> None:
        self.config, self.recipe, self.accelerator = config, recipe, accelerator
        self.vae_file = find_model("vae", config.models.vae)
        self.clip_file = find_model("text_encoders", config.models.text_encoder)

    @cached_property
    def vae(self) -> Any:
        with reading(self.vae_file), torch.inference_mode():
            vae = PART_LOADERS["vae"](str(self.vae_file))
        self.recipe.check_vae(vae)
        return vae

    @torch.inference_mode()
    def fill(self) -> dict[str, list[Entry]]:
        """Each data set's sound triplets. The processes share the work that is left to do."""
        listed = {name: self._list(name) for name in self.config.data}
        if any(not entries for entries, _ in listed.values()):
            self._report(listed)
        entries = [entry for entries, _ in listed.values() for entry in entries]
        self._embed_texts({"": entries[0].empty_text} | {e.prompt: e.text for e in entries})
        faults = self._encode_clips({entry.versions: entry for entry in entries})
        comfy.model_management.unload_all_models()
        for entries, broken in listed.values():
            broken += [faults[entry.versions] for entry in entries if entry.versions in faults]
            entries[:] = [entry for entry in entries if entry.versions not in faults]
        self._report(listed)
        return {name: entries for name, (entries, _) in listed.items()}

    def _list(self, name: str) -> tuple[list[Entry], list[str]]:
        triplets, broken = find_triplets(self.config.data[name].root, self.config.data[name].masks)
        entries = []
        for triplet in triplets:
            try:
                entries.append(self._entry(triplet))
            except (GenEraserError, OSError) as error:
                broken.append(str(error))
        return entries, broken

    def _entry(self, triplet: Triplet) -> Entry:
        if not triplet.clean:
            raise GenEraserError(f"{triplet.name}: it has no clean clip to learn from.")
        if not (prompt := read_text(triplet).prompt):
            # Its text branch would be the unconditional one, which the paper leaves out.
            raise GenEraserError(f"{triplet.name}: it has no text. Run `generaser caption`.")
        clips = self.config.clips
        files = [_stamp(path) for path in (triplet.source, triplet.mask, triplet.clean)]
        shape = self.recipe.family, clips.width, clips.height, clips.frames, self.config.seed
        versions = tuple(
            self._path(self.vae_file, triplet.name, files, shape, version)
            for version in range(clips.versions)
        )
        texts = (self._path(self.clip_file, text) for text in (prompt, ""))
        return Entry(triplet, prompt, versions, *texts)

    def _path(self, encoder: Path, *inputs: Any) -> Path:
        name = digest([FORMAT, encoder.name, encoder.stat().st_size, *inputs])
        return self.config.clips.cache / name[:2] / f"{name}.safetensors"

    def _share(self, missing: Sequence[Item], what: str) -> Any:
        # No process may write before all have seen what is missing.
        self.accelerator.wait_for_everyone()
        own = missing[self.accelerator.process_index :: self.accelerator.num_processes]
        return tqdm(own, what, disable=None if own and self.accelerator.is_main_process else True)

    def _embed_texts(self, files: dict[str, Path]) -> None:
        clip = None
        for prompt in self._share([p for p, file in files.items() if not file.exists()], "text"):
            if clip is None:
                with reading(self.clip_file):
                    clip = PART_LOADERS["clip"](str(self.clip_file))
            (text,) = embed_umt5(clip, [prompt], self.recipe.config.transformer.text_dim)
            # Most of the tokens are padding, which is zero.
            length = len(np.trim_zeros(text[0].any(dim=1).cpu().numpy(), "b"))
            _write(files[prompt], text=text[:, :length])

    def _encode_clips(self, entries: dict[tuple[Path, ...], Entry]) -> dict[tuple[Path, ...], str]:
        """The message for each triplet that turns out to be broken."""
        missing = [entry for files, entry in entries.items() if not all(map(Path.exists, files))]
        faults = []
        for entry in self._share(missing, "clips"):
            try:
                frames = read_triplet(entry.triplet)
            except GenEraserError as error:
                faults.append((entry.versions, str(error)))
                continue
            for version, file in enumerate(entry.versions):
                if not file.exists():
                    _write(file, **self._encode(frames, entry.triplet.name, version))
        return dict(gather_object(faults))

    def _encode(self, frames: Frames, name: str, version: int) -> dict[str, Tensor]:
        clips = self.config.clips
        seed = [self.config.seed, version, int(digest(name), 16)]
        rng = np.random.default_rng(seed) if version else None
        parts = cut(frames, (clips.width, clips.height), clips.frames, rng)
        source, object_mask, clean = map(torch.from_numpy, parts)
        reference, mask, masked = self.recipe.encode(source, object_mask, self.vae)
        target = self.recipe.to_latent(clean, self.vae)
        return {"reference": reference, "mask": mask, "masked": masked, "clean": target}

    def _report(self, listed: dict[str, tuple[list[Entry], list[str]]]) -> None:
        report = self.config.output / "broken.txt"
        lines = [f"{name}/{fault}\n" for name, (_, broken) in listed.items() for fault in broken]
        if self.accelerator.is_main_process:
            report.parent.mkdir(parents=True, exist_ok=True)
            report.write_text("".join(lines), encoding="utf-8", errors="backslashreplace")
        for name, (entries, broken) in listed.items():
            counts = f"{name}: {len(entries)} sound triplets, {len(broken)} broken"
            if broken:
                named = "\n  ".join(broken[:NAMED_IN_LOG])
                log.warning("%s and left out. %s lists them all.\n  %s", counts, report, named)
            else:
                log.info(counts)
        if empty := [name for name, (entries, _) in listed.items() if not entries]:
            raise GenEraserError(
                f"Every triplet of {empty[0]} is broken. The first is {listed[empty[0]][1][0]}"
            )


def find_model(folder: str, path: Path) -> Path:
    """A path, or a name in one of the host's model folders."""
    if not (found := path if path.is_file() else folder_paths.get_full_path(folder, str(path))):
        raise GenEraserError(
            f"{path} is neither a file nor a name in ComfyUI's models/{folder}. Check [models]."
        )
    return Path(found)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def _stamp(clip: Path) -> list[tuple[int, int]]:
    files = sorted(clip.iterdir()) if clip.is_dir() else [clip]
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]


def _write(path: Path, **tensors: Tensor) -> None:
    with replacing(path) as partial:
        save_file({name: x.half().contiguous().cpu() for name, x in tensors.items()}, partial)


def _read(path: Path, *names: str) -> list[Tensor]:
    try:
        tensors = load_file(path)
    except SafetensorError as error:
        raise GenEraserError(f"{path} is damaged. Delete it and train again.") from error
    return [tensors[name].float() for name in names]
