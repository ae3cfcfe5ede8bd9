from pathlib import Path

import tiny
import torch
from safetensors.torch import load_file

from generaser_core.model.patch import to_conditioning
from generaser_core.recipes import nano
from generaser_core.recipes.loading import load_expert
from generaser_core.sampling import Conditioned, Sampling, sample

HERE = Path(__file__).parent


def test_a_released_checkpoint_samples_what_it_did_then():
    then = load_file(HERE / "format_1_sampled.safetensors")["latent"]
    now = tiny.run(load_expert(HERE / "format_1.safetensors"))
    torch.testing.assert_close(now, then, atol=1e-3, rtol=1e-3)


def test_a_nano_trained_without_the_echo_samples_what_it_did_then(monkeypatch):
    monkeypatch.setattr(nano, "BOLDNESS", 2.5)
    monkeypatch.setattr(nano, "DECISIVENESS", 1.5)
    inputs = load_file(HERE / "nano_sampled.safetensors")
    then, plate = inputs.pop("latent"), inputs["masked"]
    inputs["masked"] = torch.cat([plate, torch.rand(len(plate), 4, *plate.shape[2:])], dim=1)
    window = Conditioned(to_conditioning({"nano": inputs}), 0 * then)
    with torch.inference_mode():
        now = sample(
            load_expert(HERE / "nano.safetensors"), window, Sampling(steps=3, quality="reference")
        )
    torch.testing.assert_close(now, then, atol=1e-3, rtol=1e-3)
