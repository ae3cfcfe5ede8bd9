"""Published files: where to get each, and whether the host has it."""

from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath

import folder_paths

HUB = "https://huggingface.co"
REPACKAGED = "Comfy-Org/Wan_2.1_ComfyUI_repackaged"


@dataclass(frozen=True)
class ModelFile:
    """`path` within the hub's `repository` goes into the host's `folder`.

    `saved_as` tells apart files that are published under one name, and `stand_ins` are patterns
    for other files that do the same job.
    """

    folder: str
    repository: str
    path: str
    saved_as: str = ""
    stand_ins: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.saved_as or PurePosixPath(self.path).name

    @property
    def url(self) -> str:
        return f"{HUB}/{self.repository}/resolve/main/{self.path}"

    def installed_name(self) -> str | None:
        """As the host lists it: in any subfolder, or in a whole copy of its repository."""
        in_copy = f"{PurePosixPath(self.repository).name}/{self.path}"
        listed: list[str] = folder_paths.get_filename_list(self.folder)
        for pattern in (self.name, in_copy, *self.stand_ins):
            for name in listed:
                if PurePath(name.lower()).match(pattern.lower()):
                    return name
        return None

    def find(self) -> Path | None:
        name = self.installed_name()
        return self.resolve(name) if name else None

    def resolve(self, name: str) -> Path:
        """The host keeps the result inside the folder, whatever `name` holds."""
        return Path(folder_paths.get_full_path_or_raise(self.folder, name))


def repackaged(folder: str, name: str, *stand_ins: str) -> ModelFile:
    """One of the Wan 2.1 files that ComfyUI's own templates use."""
    return ModelFile(folder, REPACKAGED, f"split_files/{folder}/{name}", stand_ins=stand_ins)


WAN_VAE = repackaged("vae", "wan_2.1_vae.safetensors", "Wan2.1_VAE.pth")
WAN22_VAE = ModelFile(
    "vae", "Comfy-Org/Wan_2.2_ComfyUI_Repackaged", "split_files/vae/wan2.2_vae.safetensors"
)
UMT5 = repackaged(
    "text_encoders", "umt5_xxl_fp8_e4m3fn_scaled.safetensors", "umt5_xxl_fp16.safetensors"
)
