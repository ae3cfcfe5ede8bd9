"""A loader for each public remover, made from what its recipe says that it needs."""

from typing import Any

import folder_paths
from comfy_api.latest import io

from ..generaser_core.recipes.files import ModelFile
from ..generaser_core.recipes.removers import REMOVERS, Remover
from .sockets import CATEGORY

PART_SOCKETS = {
    "base": (io.Model, "From Load Diffusion Model: {}, or a quantised copy."),
    "clip": (io.Clip, "From Load CLIP, with the type wan: {}. It embeds the fixed prompt."),
    "clip_vision": (io.ClipVision, "From Load CLIP Vision: {}. It looks at the object."),
}


def _part_input(key: str, file: ModelFile) -> Any:
    socket, tooltip = PART_SOCKETS[key]
    return socket.Input(key, tooltip=tooltip.format(file.name))


def _file_input(key: str, file: ModelFile) -> Any:
    return io.Combo.Input(
        key,
        options=folder_paths.get_filename_list(file.folder),
        default=file.installed_name(),
        tooltip=f"{file.name} in models/{file.folder}, as published at {file.url}",
    )


def _loader(remover: type[Remover]) -> type[io.ComfyNode]:
    warning = "" if remover.commercial else " (non-commercial)"

    class RemoverLoader(io.ComfyNode):
        @classmethod
        def define_schema(cls) -> io.Schema:
            return io.Schema(
                node_id=f"GenEraser{remover.family.replace('-', '')}Loader",
                display_name=f"GenEraser {remover.family} Loader{warning}",
                category=CATEGORY,
                description=f"{remover.summary} Licence: {remover.terms()}.",
                inputs=[
                    *(_part_input(key, file) for key, file in remover.parts.items()),
                    *(_file_input(key, file) for key, file in remover.files.items()),
                ],
                outputs=[
                    io.Model.Output(
                        "model",
                        tooltip="For the Conditioner and the Sampler, or the Expert Switch.",
                    )
                ],
            )

        @classmethod
        def execute(cls, **inputs: Any) -> io.NodeOutput:
            paths = {key: file.resolve(inputs[key]) for key, file in remover.files.items()}
            return io.NodeOutput(remover.load(**inputs | paths))

    return RemoverLoader


REMOVER_LOADERS = [_loader(remover) for remover in REMOVERS]
