"""Tiny models with random weights, in the host's own classes."""

import comfy.sd
import torch
from comfy.ldm.wan.model import WanModel
from comfy.ldm.wan.vae import WanVAE
from comfy.taesd.taehv import TAEHV

from generaser_core.model.branches import Conditions
from generaser_core.model.checkpoint import ExpertConfig, Transformer
from generaser_core.model.fusion import add_fusion
from generaser_core.model.guidance import Guidance
from generaser_core.model.patch import to_conditioning
from generaser_core.recipes.loading import FAMILIES
from generaser_core.sampling import Conditioned, Sampling, sample

TEXT_DIM = 16
SIZES = Transformer(dim=48, ffn_dim=64, num_heads=2, num_layers=2, text_dim=TEXT_DIM)
CHANNELS = {"wan2.1": 16, "wan2.2": 48}


def randomised(module, seed):
    return random_like(module.state_dict(), seed)


def random_like(weights, seed):
    generator = torch.Generator().manual_seed(seed)
    return {
        key: torch.randn(weight.shape, generator=generator) * weight[0].numel() ** -0.5
        if weight.ndim > 1
        else torch.randn(weight.shape, generator=generator) * 0.1 + key.endswith("weight")
        for key, weight in weights.items()
    }


def random_expert(family="wan2.1", role="locator", fusion="random"):
    """`fusion` is "random", "zero" or None. The DiT's weights depend on the role alone."""
    config = ExpertConfig(family=family, role=role, transformer=SIZES, fusion=bool(fusion))
    dit = WanModel(**FAMILIES[family](config).wan_arguments, operations=torch.nn)
    if fusion:
        add_fusion(dit)
    weights = randomised(dit, seed=len(role))
    if fusion == "zero":
        weights |= {k: v for k, v in dit.state_dict().items() if k.startswith("fusion.")}
    return config, weights


def random_conditions(family="wan2.1"):
    generator = torch.Generator().manual_seed(1)
    video, text = (1, CHANNELS[family], 3, 4, 6), (1, 5, TEXT_DIM)
    shapes = video, (1, 4, *video[2:]), video, text, text
    return Conditions(*(torch.randn(shape, generator=generator) for shape in shapes))


def random_window(family="wan2.1"):
    conditions = random_conditions(family)
    return Conditioned(to_conditioning({family: conditions._asdict()}), 0 * conditions.reference)


@torch.inference_mode()
def run(model, mode="auto", family="wan2.1", scales=(), **sampling):
    settings = Sampling(**{"steps": 4} | sampling, guidance=Guidance(mode, *scales))
    return sample(model, random_window(family), settings)


def vae_weights(family):
    """The Wan2.2 VAE has one fixed, large width; the 48-channel TAEHV has the same grid."""
    narrow = {"dim": 8, "z_dim": 16, "temperal_downsample": [False, True, True]}
    network = WanVAE(**narrow) if family == "wan2.1" else TAEHV(latent_channels=48)
    return randomised(network, seed=0)


def vae(family):
    return comfy.sd.VAE(sd=vae_weights(family))


class WordLengths:
    """In the place of umt5, which exists only at 11 GB: a token for each word, and an end."""

    def __init__(self, width=TEXT_DIM):
        self.width = width

    def tokenize(self, text):
        return [*map(len, text.split()), 1]

    def encode_from_tokens(self, tokens):
        return torch.tensor(tokens)[None, :, None].expand(-1, -1, self.width) / 8
