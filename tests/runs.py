"""Tiny training runs: their inputs, their configs, and their launch as processes."""

import os
import socket
import subprocess
import sys

import cv2
import published
import skimage.data
import tiny
import torch
import torch.nn.functional as F
from comfy.ldm.wan.model import WanModel
from pairs import write_triplet

from generaser_core.host import PACK
from generaser_core.model.checkpoint import read_checkpoint
from generaser_core.training.config import read_config
from generaser_core.training.triplets import ROSE

NANO = """
photos = '{inputs}/photos'
network = {{ dim = 24, ffn_dim = 24, num_heads = 2, num_layers = 1 }}
base = {{ {schedule}, imperfect = 0.5, sunlit = 0.5 }}
locator = {{ steps = 1, batch = 2, learning_rate = 1e-3 }}
preserver = {{ steps = 1, batch = 2, learning_rate = 1e-3 }}
fusion = {{ steps = 2, batch = 2, learning_rate = 1e-3 }}
"""
WAN = """
family = "{family}"
precision = "{precision}"
models.base = '{inputs}/{family}.safetensors'
models.vae = '{inputs}/{family}-vae.safetensors'
models.text_encoder = '{inputs}/umt5.safetensors'
data.vor.root = '{data}/vor'
data.rose.root = '{data}/rose'
clips = {{ cache = '{cache}', width = 32, height = 32, frames = 5 }}
locator = {{ {schedule}, data = {{ vor = 1, rose = 1 }} }}
preserver = {{ {schedule}, data = {{ rose = 1 }} }}
fusion = {{ {schedule}, data = {{ vor = 1, rose = 1 }} }}
"""
SIZE = published.TINY | {"num_layers": 1}
LORA = "lora = { rank = 2, alpha = 4 }"


class Umt5(tiny.WordLengths):
    """Pads with zeros to 512 tokens, as the host's does."""

    def encode_from_tokens(self, tokens):
        return F.pad(super().encode_from_tokens(tokens), (0, 0, 0, 512 - len(tokens)))


def load_umt5(path):
    return Umt5(4096)


def base_weights(family):
    if family == "wan2.1-rose":
        return tiny.random_like(published.fun_inp(published.TINY), 0)
    width = tiny.CHANNELS[family]
    dit = WanModel(in_dim=width, out_dim=width, **SIZE, operations=torch.nn)
    return tiny.randomised(dit, 0)


def write_inputs(folder):
    (folder / "photos").mkdir()
    cv2.imwrite(str(folder / "photos" / "coffee.png"), skimage.data.coffee())
    for family in ("wan2.1", "wan2.1-rose", "wan2.2"):
        published.save(folder / f"{family}.safetensors", base_weights(family))
        published.save(folder / f"{family}-vae.safetensors", tiny.vae_weights(family[:6]))
    (folder / "umt5.safetensors").touch()
    write_triplet(folder / "vor", "a", frames=7, text="a white box")
    write_triplet(folder / "rose" / "Shadow", "a", ROSE, frames=3, seed=1)


def configure(
    output, inputs, family="nano", extra="", steps=2, batch=2, micro_batch=2, rate=1e-4, **changes
):
    """Writes a config beside the folder `output`, and reads it."""
    schedule = f"steps = {steps}, batch = {batch}, micro_batch = {micro_batch}"
    values = {"precision": "float32", "data": inputs, "cache": inputs / "cache"} | changes
    text = (NANO if family == "nano" else WAN).format(
        family=family, inputs=inputs, schedule=f"{schedule}, learning_rate = {rate}", **values
    )
    samples = "" if "sample_every" in extra else "sample_every = 0"
    file = output.with_suffix(".toml")
    file.write_text(f"output = '{output}'\nsave_every = 2\n{samples}\n{extra}\n{text}")
    return read_config(file)


def weights(config, name):
    return read_checkpoint(config.output / f"{name}.safetensors")[1]


def launch(processes, *configs, stage="", kill_at=""):
    """They meet in a file and talk over loopback. Gives each one's exit status."""
    environment = os.environ | {
        "PYTHONPATH": str(PACK),
        "OMP_NUM_THREADS": "1",
        "ACCELERATE_USE_CPU": "1",
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
        "MASTER_ADDR": "127.0.0.1",
        "WORLD_SIZE": str(processes),
        "LOCAL_WORLD_SIZE": str(processes),
    }
    rendezvous = configs[0].output.with_suffix(".rendezvous").as_uri()
    files = [config.output.with_suffix(".toml") for config in configs]
    command = [sys.executable, PACK / "tests" / "worker.py", rendezvous, stage, kill_at, *files]
    started = [
        subprocess.Popen(command, env=environment | {"RANK": rank, "LOCAL_RANK": rank})
        for rank in map(str, range(processes))
    ]
    try:
        return [process.wait(timeout=600) for process in started]
    finally:
        for process in started:
            process.kill()
