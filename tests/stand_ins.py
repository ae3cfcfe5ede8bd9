"""Loaded into the test server beside the pack, so that the large models' workflows run as saved.

umt5 and CLIP-H exist only at full size, so small encoders answer for their files. The large models
are given a small picture to work on.
"""

import importlib
import sys
from dataclasses import replace
from pathlib import Path

import comfy.clip_vision
import comfy.sd
from server import PromptServer
from tiny import TEXT_DIM, WordLengths

# The name of an encoder's file that goes with the tiny GenEraser checkpoints.
NARROW_ENCODER = "narrow.safetensors"
AREA = 96 * 64


class TextEncoder(WordLengths):
    def encode_from_tokens_scheduled(self, tokens):
        return [[self.encode_from_tokens(tokens), {}]]


def load_clip(ckpt_paths, **options):
    return TextEncoder(TEXT_DIM if ckpt_paths[0].endswith(NARROW_ENCODER) else 4096)


def shrink_canvases(request):
    """On each prompt, since the host loads its packs in no fixed order."""
    (core,) = (name for name in list(sys.modules) if name.endswith(".generaser_core"))
    removers = sys.modules[f"{core}.recipes.removers"].REMOVERS
    for recipe in (sys.modules[f"{core}.recipes.wan"].Wan21, *removers):
        recipe.canvas = replace(recipe.canvas, area=AREA)
    return request


def start():
    comfy.sd.load_clip = load_clip
    comfy.clip_vision.load = lambda path: importlib.import_module("published").clip_vision()
    PromptServer.instance.add_on_prompt_handler(shrink_canvases)


def install(custom_nodes):
    lines = f"import sys; sys.path.append({str(Path(__file__).parent)!r})", "import stand_ins"
    start = "stand_ins.start()", "NODE_CLASS_MAPPINGS = {}"
    (custom_nodes / "start_stand_ins.py").write_text("\n".join([*lines, *start]), encoding="utf-8")
