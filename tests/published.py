"""The public removers' files, with the published keys and random weights, and a clip to run."""

import functools
from typing import NamedTuple

import comfy.clip_vision
import comfy.sd
import numpy as np
import tiny
import torch
from comfy.ldm.wan.model import VaceWanModel, WanModel
from comfy.patcher_extension import WrappersMP
from diffusers import WanTransformer3DModel
from safetensors.torch import save_file

from generaser_core.model.guidance import Guidance
from generaser_core.painter import Eraser, Painter
from generaser_core.recipes.catalogue import BY_NAME
from generaser_core.sampling import Sampling, sample
from generaser_core.shot.plan import Window
from generaser_core.shot.shot import Shot

NAMES = list(BY_NAME)
TINY = {"dim": 128, "ffn_dim": 64, "num_heads": 1, "num_layers": 2}
FULL = {"dim": 1536, "ffn_dim": 8960, "num_heads": 12, "num_layers": 30}
ALPHA = 2.0
UMT5 = tiny.WordLengths(4096)


def meta(*shape):
    return torch.empty(shape, device="meta")


def vace(size):
    layers = {"vace_layers": size["num_layers"] // 2, "vace_in_dim": 96}
    return VaceWanModel(**size, **layers, device="meta", operations=torch.nn).state_dict()


def fun_inp(size):
    return WanModel("i2v", in_dim=36, **size, device="meta", operations=torch.nn).state_dict()


def linears(weights):
    return {k.removesuffix(".weight"): v.shape for k, v in weights.items() if v.ndim == 2}


def svor_lora(size, rank=4):
    lora = {}
    for name, (rows, columns) in linears(vace(size)).items():
        key = "lora_unet__" + name.replace(".", "_")
        lora[f"{key}.lora_down.weight"] = meta(rank, columns)
        lora[f"{key}.lora_up.weight"] = meta(rows, rank)
        lora[f"{key}.alpha"] = torch.tensor(ALPHA)
    return lora


def effect_erase(size, rank=4):
    dim, weights = size["dim"], {}
    for name, (rows, columns) in linears(fun_inp(size)).items():
        if name.startswith("blocks"):
            weights[f"{name}.lora_A.default.weight"] = meta(rank, columns)
            weights[f"{name}.lora_B.default.weight"] = meta(rows, rank)
    layers = {
        "remove_condition_adapter.proj": (dim, 48, 1, 2, 2),
        "insert_condition_adapter.proj": (dim, 48, 1, 2, 2),
        "CrossAttHeadProb.fc1": (64, 30),
        "CrossAttHeadProb.fc2": (1, 64),
        "task_fg_tokenizer.layer_norm": (dim,),
    }
    for mlp, width in (("mlp1", 1280), ("mlp2", dim)):
        parts = {"layernorm": (width,), "fc1": (dim, width), "fc2": (dim, dim)}
        layers |= {f"task_fg_tokenizer.{mlp}.{part}": shape for part, shape in parts.items()}
    for name, shape in layers.items():
        weights |= {f"{name}.weight": meta(*shape), f"{name}.bias": meta(shape[0])}
    return weights


def diffusers_wan(size):
    return WanTransformer3DModel(
        num_attention_heads=size["num_heads"],
        in_channels=48,
        ffn_dim=size["ffn_dim"],
        num_layers=size["num_layers"],
    )


def minimax(size):
    """diffusers' Wan without anything that reads text."""
    with torch.device("meta"):
        weights = diffusers_wan(size).state_dict()
    text = "attn2", "norm2", "text_embedder"
    return {key: v for key, v in weights.items() if not any(part in key for part in text)}


FILES = {
    "svor": {"stage1": svor_lora, "stage2": svor_lora},
    "rose": {"weights": fun_inp},
    "effecterase": {"weights": effect_erase},
    "minimax": {"weights": minimax},
}
BASES = {"svor": vace, "effecterase": fun_inp}


def save(path, weights):
    path.parent.mkdir(parents=True, exist_ok=True)
    (save_file if path.suffix == ".safetensors" else torch.save)(weights, path)
    return path


def base_model(keys, **options):
    return comfy.sd.load_diffusion_model_state_dict(tiny.random_like(keys(TINY), 9), options)


@functools.cache
def clip_vision(width=1280):
    """The host's CLIP-H, two blocks deep and for 28 pixels."""
    config = {"model_type": "clip_vision_model", "hidden_act": "gelu", "num_attention_heads": 16}
    config |= {"hidden_size": width, "intermediate_size": 8, "num_hidden_layers": 2}
    config |= {"image_size": 28, "patch_size": 14, "num_channels": 3}
    vision = comfy.clip_vision.ClipVisionModel(config)
    vision.load_sd(tiny.randomised(vision.model, 0))
    return vision


def load_inputs(name, folder):
    remover, inputs = BY_NAME[name], {}
    for seed, (key, keys) in enumerate(FILES[name].items()):
        file = remover.files[key]
        weights = tiny.random_like(keys(TINY), seed)
        weights |= {k: torch.tensor(ALPHA) for k in weights if k.endswith(".alpha")}
        inputs[key] = save(folder / file.folder / file.name, weights)
    parts = {"base": lambda: base_model(BASES[name]), "clip": lambda: UMT5}
    return inputs | {key: parts.get(key, clip_vision)() for key in remover.parts}


VAE = tiny.vae("wan2.1")
VIDEO = torch.rand(9, 32, 48, 3, generator=torch.Generator().manual_seed(0))
# One pixel in frame 0, and one whole latent cell in frame 6.
MASK = torch.zeros(9, 32, 48, dtype=torch.bool)
MASK[0, 10, 13] = MASK[6, 16:24, 32:40] = True


def diamonds(mask, radius=6):
    """Every pixel within `radius` steps of the mask."""
    grid = torch.cartesian_prod(*map(torch.arange, mask.shape[1:])).float()
    near = torch.cdist(grid, grid, p=1) <= radius
    return torch.stack([near[frame.flatten()].any(dim=0) for frame in mask]).view(mask.shape)


@torch.inference_mode()
def latent(signed):
    """Of a video in -1..1, or of a one-channel map as such a video."""
    signed = signed if signed.ndim == 4 else signed[..., None].expand(-1, -1, -1, 3)
    return comfy.latent_formats.Wan21().process_in(VAE.encode((signed + 1) / 2))


@torch.inference_mode()
def conditioned(model, prompt="", mask=MASK, clip=None):
    shot = Shot.of(list(VIDEO.numpy()), list(np.float32(mask)))
    window = Window.still(range(9), shot.whole, shot.size)
    return Painter(Eraser(model, VAE, prompt, clip), shot).condition(window)


class Pass(NamedTuple):
    x: torch.Tensor
    timestep: float
    text: torch.Tensor
    image: torch.Tensor
    others: dict
    output: torch.Tensor


def watch(model):
    """Every pass through the DiT from now on."""
    passes = []

    def record(executor, x, timestep, text, image, *args, **others):
        output = executor(x, timestep, text, image, *args, **others)
        passes.append(Pass(x, float(timestep[0]), text, image, others, output))
        return output

    model.add_wrapper(WrappersMP.DIFFUSION_MODEL, record)
    return passes


@torch.inference_mode()
def run(model, steps=2, mode="auto", window=None, scales=(), **sampling):
    """The final latent, normalised."""
    settings = Sampling(steps=steps, guidance=Guidance(mode, *scales), **sampling)
    return model.model.process_latent_in(sample(model, window or conditioned(model), settings))


def passes_of(model, **settings):
    passes = watch(model)
    run(model, **settings)
    return passes
