import comfy.model_management
import pytest
import tiny
import torch

from generaser_core.recipes.vae import decode, encode

FRAMES, HEIGHT, WIDTH = 9, 32, 320


@pytest.fixture
def vae():
    return tiny.vae("wan2.1")


def sizes_seen(vae, monkeypatch, method):
    """The [t, h, w] of everything that the VAE's network is given."""
    seen, original = [], getattr(vae.first_stage_model, method)

    def record(x):
        seen.append(tuple(x.shape[2:]))
        return original(x)

    monkeypatch.setattr(vae.first_stage_model, method, record)
    return seen


def leave_room(monkeypatch, vae, room):
    total = room + comfy.model_management.extra_reserved_memory() + vae.model_size()
    monkeypatch.setattr(comfy.model_management, "get_total_memory", lambda *_, **__: total)


@torch.inference_mode()
def test_an_encode_is_tiled_in_space_only_and_only_when_it_does_not_fit(vae, monkeypatch):
    video = torch.rand(FRAMES, HEIGHT, WIDTH, 3, generator=torch.Generator().manual_seed(0))
    needed = vae.memory_used_encode((1, 3, FRAMES, HEIGHT, WIDTH), vae.vae_dtype)
    seen = sizes_seen(vae, monkeypatch, "encode")
    leave_room(monkeypatch, vae, needed)
    whole = encode(vae, video)
    leave_room(monkeypatch, vae, needed - 1)
    tiled = encode(vae, video)
    assert seen == [(FRAMES, HEIGHT, WIDTH)] + [(FRAMES, HEIGHT, 192)] * 2
    assert torch.dist(tiled, whole) < 0.1 * whole.norm()


@torch.inference_mode()
def test_a_decode_is_tiled_in_space_only_and_only_when_it_does_not_fit(vae, monkeypatch):
    latent = torch.randn(1, 16, 5, 2, 40, generator=torch.Generator().manual_seed(0))
    needed = vae.memory_used_decode(latent.shape, vae.vae_dtype)
    seen = sizes_seen(vae, monkeypatch, "decode")
    leave_room(monkeypatch, vae, needed)
    whole = decode(vae, latent)
    leave_room(monkeypatch, vae, needed - 1)
    tiled = decode(vae, latent)
    assert seen == [(5, 2, 40)] + [(5, 2, 24)] * 2
    assert tiled.shape == whole.shape == (17, 16, 320, 3)
    assert torch.dist(tiled, whole) < 0.1 * whole.norm()
