from pathlib import Path

import tiny
import torch
from safetensors.torch import load_file

from generaser_core.recipes.loading import load_expert

HERE = Path(__file__).parent


def test_a_released_checkpoint_samples_what_it_did_then():
    then = load_file(HERE / "format_1_sampled.safetensors")["latent"]
    now = tiny.run(load_expert(HERE / "format_1.safetensors"))
    torch.testing.assert_close(now, then, atol=1e-3, rtol=1e-3)
