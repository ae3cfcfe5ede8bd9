"""Frames [t, h, w, 3] in 0..1 through a VAE, in tiles only where the whole would not fit.

The host tiles only after it has run out of memory, and a driver that spills into system RAM never
does. Tiles are never cut in time, because a causal VAE flickers at such a cut.
"""

import math
from collections.abc import Callable
from typing import Any

import comfy.model_management as memory
from einops import rearrange
from torch import Tensor

# In latent cells, as are the tiles.
OVERLAP = 8
Tile = tuple[int, int]


def encode(vae: Any, video: Tensor) -> Tensor:
    """To a latent as the host's VAE Encode gives it, not yet normalised."""
    frames, height, width, _ = video.shape
    cell = vae.spacial_compression_encode()
    whole = height // cell, width // cell
    tile = largest_tile(whole, lambda tile: encode_memory(vae, frames, tile), room(vae))
    if tile == whole:
        latent: Tensor = vae.encode(video)
    else:
        # Whatever their names, the host reads tile_x as the height for a video.
        latent = vae.encode_tiled(video, tile[0] * cell, tile[1] * cell, OVERLAP * cell)
    return latent


def decode(vae: Any, latent: Tensor) -> Tensor:
    _, _, frames, height, width = latent.shape
    whole = height, width
    tile = largest_tile(whole, lambda tile: decode_memory(vae, frames, tile), room(vae))
    video: Tensor = (
        vae.decode(latent) if tile == whole else vae.decode_tiled(latent, *tile, OVERLAP)
    )
    return rearrange(video, "b t h w c -> (b t) h w c").float()


def encode_memory(vae: Any, frames: int, tile: Tile) -> float:
    pixels = (side * vae.spacial_compression_encode() for side in tile)
    return float(vae.memory_used_encode((1, 3, frames, *pixels), vae.vae_dtype))


def decode_memory(vae: Any, latent_frames: int, tile: Tile) -> float:
    shape = 1, vae.latent_channels, latent_frames, *tile
    return float(vae.memory_used_decode(shape, vae.vae_dtype))


def room(vae: Any) -> float:
    """The bytes left to work in, once the host has moved every other model off the device."""
    total = memory.get_total_memory(vae.device)
    return float(total - memory.extra_reserved_memory() - vae.model_size())


def largest_tile(whole: Tile, needed: Callable[[Tile], float], available: float) -> Tile:
    """Cuts the tile's longer side into one more equal part, until it fits or is mostly overlap."""
    tile, rows, columns = whole, 1, 1
    while needed(tile) > available and max(tile) > 3 * OVERLAP:
        rows, columns = (rows + 1, columns) if tile[0] > tile[1] else (rows, columns + 1)
        tile = _part(whole[0], rows), _part(whole[1], columns)
    return tile


def _part(side: int, parts: int) -> int:
    return math.ceil((side - OVERLAP) / parts) + OVERLAP
