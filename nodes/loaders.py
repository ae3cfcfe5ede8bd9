"""Loaders for the bundled nano and for trained checkpoints."""

from pathlib import Path
from typing import Any

import folder_paths
from comfy_api.latest import io

from ..generaser_core.recipes.loading import NANO, load_expert, load_folder
from ..generaser_core.recipes.nano import pixel_vae
from .sockets import CATEGORY


class NanoLoader(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GenEraserNanoLoader",
            display_name="GenEraser Nano Loader",
            category=CATEGORY,
            description="The small model that comes with the pack. It runs on a CPU.",
            outputs=[
                io.Model.Output("locator", tooltip="The high-noise expert, which finds effects."),
                io.Model.Output("preserver", tooltip="The low-noise expert, which keeps the rest."),
                io.Vae.Output("vae", tooltip="A pass-through VAE: nano works on pixels."),
            ],
        )

    @classmethod
    def execute(cls) -> io.NodeOutput:
        return io.NodeOutput(*load_folder(NANO), pixel_vae())


class Loader(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GenEraserLoader",
            display_name="GenEraser Loader",
            category=CATEGORY,
            description="Loads one expert, a Locator or a Preserver, from a GenEraser checkpoint.",
            inputs=[
                io.Combo.Input(
                    "checkpoint",
                    options=folder_paths.get_filename_list("diffusion_models"),
                    tooltip="A GenEraser checkpoint in models/diffusion_models.",
                ),
                io.Model.Input(
                    "base",
                    optional=True,
                    tooltip="For a checkpoint in LoRA form: the model that it was trained on, "
                    "from Load Diffusion Model. One base serves both experts.",
                ),
            ],
            outputs=[io.Model.Output("model", tooltip="The expert, for the Expert Switch.")],
        )

    @classmethod
    def execute(cls, checkpoint: str, base: Any = None) -> io.NodeOutput:
        path = folder_paths.get_full_path_or_raise("diffusion_models", checkpoint)
        return io.NodeOutput(load_expert(Path(path), base))
