"""The node that writes the Bipartite Text."""

from pathlib import Path
from typing import Any

import folder_paths
from comfy_api.latest import io, ui

from ..generaser_core.text.describe import describe
from ..generaser_core.text.vision_files import (
    DEFAULT_MODEL,
    GLIMPSES,
    MOST_GLIMPSES,
    SMALL_MODEL,
    find_installed,
)
from ..generaser_core.text.vision_model import vision_model
from .sockets import CATEGORY, Bar, mask_input, to_shot, video_input

# Where other packs keep such models too.
FOLDER = "LLM"


class Describe(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GenEraserDescribe",
            display_name="GenEraser Describe",
            category=CATEGORY,
            description="A vision-language model writes the Bipartite Text from frames and mask.",
            has_intermediate_output=True,
            inputs=[
                video_input("video", "The clip. Only a few frames of a file are kept."),
                mask_input(
                    "mask", "White on the object alone: one for each frame, or one for all."
                ),
                io.String.Input(
                    "model",
                    default=DEFAULT_MODEL,
                    tooltip=f"A folder in models/{FOLDER}, or a hub id that `hf download` has "
                    f"fetched. For a small card: {SMALL_MODEL}.",
                ),
                io.Int.Input(
                    "frames",
                    default=GLIMPSES,
                    min=1,
                    max=MOST_GLIMPSES,
                    tooltip="How many frames the model sees, spread over those with the object.",
                ),
            ],
            outputs=[
                io.String.Output("object", tooltip="What to erase."),
                io.String.Output("effects", tooltip="What it causes; empty if nothing."),
                io.String.Output("background", tooltip="The scene once it is gone."),
                io.String.Output("prompt", tooltip="All three as one Bipartite Text."),
            ],
        )

    @classmethod
    def execute(cls, video: Any, mask: Any, model: str, frames: int) -> io.NodeOutput:
        folder = find_installed(model, _model_folders())
        glimpses = to_shot(video, mask, progress=Bar()).glimpses(frames)
        with vision_model(folder) as ask:
            text = describe(ask, glimpses)
        fields = text.object, text.effects, text.background
        return io.NodeOutput(*fields, text.prompt, ui=ui.PreviewText(text.prompt))


def _model_folders() -> list[Path]:
    """With those that extra_model_paths.yaml adds."""
    folder_paths.add_model_folder_path(FOLDER, str(Path(folder_paths.models_dir, FOLDER)))
    kinds = FOLDER, "text_encoders"
    return [Path(path) for kind in kinds for path in folder_paths.get_folder_paths(kind)]
