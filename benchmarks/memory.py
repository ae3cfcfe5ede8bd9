"""What each large model needs at its native size, by the host's own formulas. Nothing is measured.

python benchmarks/memory.py [--vram GB]
"""

import argparse
import json
import math
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import torch

from generaser_core.host import start_host

GB = 1024**3
# The video, the copy with the object hidden, and the VAE's own copy or its output.
WINDOW_COPIES = 3


class Needs(NamedTuple):
    """In bytes. The three stages are VRAM, each with its weights and the host's reserve."""

    weights: float
    sampling: float
    encode: float
    decode: float
    decode_untiled: float
    ram: float


def needs(name: str, vram: float) -> Needs:
    """On a card with flash attention: the DiT in float16, and the VAE in bfloat16."""
    import comfy.model_management as host
    from true_size import shapes_only_vae, stand_in, true_sizes

    from generaser_core.recipes import vae as tiling
    from generaser_core.recipes.loading import FAMILIES, recipe_of

    model, vae = stand_in(name, true_sizes(name), "meta", torch.float16), shapes_only_vae(name)
    recipe, cell = recipe_of(model), vae.spacial_compression_encode()
    frames, (width, height) = recipe.canvas.frames, recipe.canvas.fit((16, 9))
    latent_frames, whole = frames // 4 + 1, (height // cell, width // cell)
    with (
        patch.object(host, "get_total_memory", return_value=vram),
        patch.object(host, "pytorch_attention_flash_attention", return_value=True),
    ):
        room, weights = tiling.room(vae), model.model_size()
        shape = [1, vae.latent_channels, math.ceil(recipe.memory_factor * latent_frames), *whole]
        sampling = weights + model.model.memory_required(shape) + host.extra_reserved_memory()

    def tiled(memory: Any, length: int) -> float:
        tile = tiling.largest_tile(whole, lambda tile: memory(vae, length, tile), room)
        return float(memory(vae, length, tile) + vram - room)

    untiled = tiling.decode_memory(vae, latent_frames, whole) + vram - room
    stages = tiled(tiling.encode_memory, frames), tiled(tiling.decode_memory, latent_frames)
    parts = ["clip"] if name in FAMILIES else getattr(recipe, "parts", ())
    ram = weights * (2 if name in FAMILIES else 1) + vae.model_size() + _encoders(parts)
    ram += WINDOW_COPIES * frames * width * height * 3 * 4
    return Needs(weights, sampling, *stages, untiled, ram)


def _encoders(parts: Any) -> float:
    """umt5 with its layers in fp8 and its embedding in float16, and CLIP-H in float16."""
    import comfy.clip_model
    import comfy.text_encoders.t5 as t5

    def build(network: Any, module: Any, file: str) -> Any:
        config = json.loads(Path(module.__file__).with_name(file).read_text(encoding="utf-8"))
        return network(config, torch.float16, "meta", comfy.ops.manual_cast)

    def size(module: Any) -> int:
        return sum(weight.numel() for weight in module.parameters())

    total = 0
    if "clip" in parts:
        umt5 = build(t5.T5, t5, "umt5_config_xxl.json")
        total += size(umt5) + size(umt5.shared)
    if "clip_vision" in parts:
        network = comfy.clip_model.CLIPVisionModelProjection
        total += 2 * size(build(network, comfy.clip_model, "clip_vision_config_h.json"))
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vram", type=float, default=12, help="of the card, in GB")
    args = parser.parse_args()
    start_host()
    from true_size import NAMES

    print("GB", *Needs._fields, sep=" | ")
    for name in NAMES:
        print(name, *(f"{value / GB:.1f}" for value in needs(name, args.vram * GB)), sep=" | ")


if __name__ == "__main__":
    main()
