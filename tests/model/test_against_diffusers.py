"""The patched host model against a plain three-branch loop over diffusers' Wan blocks."""

import re

import comfy.sample
import pytest
import torch
from diffusers import WanTransformer3DModel
from einops import rearrange
from tiny import CHANNELS, SIZES, random_conditions, random_expert, run
from torch.testing import assert_close

from generaser_core.erase import pair_experts

RENAMES = [
    (r"time_embedding\.0", "condition_embedder.time_embedder.linear_1"),
    (r"time_embedding\.2", "condition_embedder.time_embedder.linear_2"),
    (r"text_embedding\.0", "condition_embedder.text_embedder.linear_1"),
    (r"text_embedding\.2", "condition_embedder.text_embedder.linear_2"),
    (r"time_projection\.1", "condition_embedder.time_proj"),
    (r"head\.head", "proj_out"),
    (r"(head\.)?modulation", "scale_shift_table"),
    (r"attn\.([qkv])\.", r"attn.to_\1."),
    (r"attn\.o\.", "attn.to_out.0."),
    ("self_attn", "attn1"),
    ("cross_attn", "attn2"),
    ("norm3", "norm2"),
    (r"ffn\.0", "ffn.net.0.proj"),
    (r"ffn\.2", "ffn.net.2"),
]
# Four even steps under a shift of 5: 5t / (1 + 4t).
SIGMAS = [1, 15 / 16, 5 / 6, 5 / 8, 0]


class Oracle:
    def __init__(self, family, role):
        self.weights = random_expert(family, role)[1]
        self.given = random_conditions(family)
        self.dit = WanTransformer3DModel(
            in_channels={"wan2.1": 52, "wan2.2": 148}[family],
            out_channels=CHANNELS[family],
            num_attention_heads=SIZES.num_heads,
            attention_head_dim=SIZES.dim // SIZES.num_heads,
            ffn_dim=SIZES.ffn_dim,
            num_layers=SIZES.num_layers,
            text_dim=SIZES.text_dim,
        )
        renamed = {}
        for key, weight in self.weights.items():
            for pattern, replacement in RENAMES:
                key = re.sub(pattern, replacement, key)
            renamed[key] = weight
        self.dit.load_state_dict({k: v for k, v in renamed.items() if not k.startswith("fusion")})

    def branches(self, x):
        reference, mask, masked, text, empty = self.given
        full = torch.cat([x, reference, mask, masked], 1)
        return [
            (torch.cat([x, reference, 0 * mask, 0 * masked], 1), text),
            (full, empty),
            (full, text),
        ]

    def single(self, x, timestep):
        return [self.dit(video, timestep, text).sample for video, text in self.branches(x)]

    def mc_cfg(self, x, timestep):
        text, mask, full = self.single(x, timestep)
        guided = mask + 2 * (full - mask)
        return text + 3 * (guided * min(full.norm() / guided.norm(), 1) - text)

    def ld_cfg(self, x, timestep):
        dit, hidden, texts = self.dit, [], []
        for video, text in self.branches(x):
            hidden.append(dit.patch_embedding(video).flatten(2).transpose(1, 2))
            time, modulation, embedded, _ = dit.condition_embedder(timestep, text)
            texts.append(embedded)
        for i, block in enumerate(dit.blocks):
            text, mask, full = (
                block(h, embedded, modulation.unflatten(1, (6, -1)), dit.rope(x))
                for h, embedded in zip(hidden, texts, strict=True)
            )
            full = full + (full - mask) @ self.weights[f"fusion.{i}.mask.weight"].T
            full = full + (full - text) @ self.weights[f"fusion.{i}.text.weight"].T
            hidden = [text, mask, full]
        shift, scale = (dit.scale_shift_table + time[:, None]).chunk(2, dim=1)
        patches = dit.proj_out(dit.norm_out(full) * (1 + scale) + shift)
        return rearrange(patches, "b (t h w) (p q c) -> b c t (h p) (w q)", t=3, h=2, p=2, q=2)


@pytest.mark.parametrize("mode", ["ld_cfg", "mc_cfg"])
@pytest.mark.parametrize("family", ["wan2.1", "wan2.2"])
@torch.inference_mode()
def test_both_experts_sample_as_a_plain_loop_does(expert, family, mode):
    model = pair_experts(expert(family, "locator"), expert(family, "preserver"))
    ours = model.model.process_latent_in(run(model, mode, family, scales=(2, 3)))

    locator, preserver = Oracle(family, "locator"), Oracle(family, "preserver")
    x = comfy.sample.prepare_noise(ours, 0)
    for step, oracle in enumerate([locator, locator, preserver, preserver]):
        velocity = getattr(oracle, mode)(x, torch.tensor([1000.0 * SIGMAS[step]]))
        x = x + (SIGMAS[step + 1] - SIGMAS[step]) * velocity  # Eq. 7
    assert_close(ours, x, rtol=1e-3, atol=1e-3)
