"""Where the Erase node's files go, and the VIDEOs that stand for them."""

import os
import uuid
from pathlib import Path
from typing import Any

import folder_paths
from comfy_api.latest import InputImpl, Types, io, ui

from ..generaser_core.shot.formats import CODECS, Format
from ..generaser_core.shot.images import Size
from ..generaser_core.shot.outputs import Output, check_outputs


class ProResVideo(InputImpl.VideoFromFile):
    """Save Video copies a stream into an MP4, which cannot hold ProRes, unless told to encode."""

    def save_to(self, path: Any, *args: Any, **options: Any) -> None:
        if not args and str(path).lower().endswith(".mp4"):
            options["codec"] = Types.VideoCodec.H264
        super().save_to(path, *args, **options)


def free_stem(prefix: str, size: Size) -> tuple[Path, str]:
    """The next unused name in the host's output folder, less its ending, and its subfolder."""
    root, prefix = folder_paths.get_output_directory(), os.path.normpath(prefix)
    folder, name, number, subfolder, _ = folder_paths.get_save_image_path(prefix, root, *size)
    return Path(folder, f"{name}_{number:05}_"), subfolder


class Destination:
    """The result and its matte, under the next free name in the host's output folder."""

    def __init__(self, prefix: str, format: Format, size: Size) -> None:
        stem, self._subfolder = free_stem(prefix, size)
        self._format = format
        self.outputs = _pair(stem, format)
        if format == "png":
            # A VIDEO needs a video file.
            self.outputs += _pair(Path(folder_paths.get_temp_directory(), uuid.uuid4().hex), "ffv1")
        check_outputs([output.path for output in self.outputs], ())

    def node_output(self) -> io.NodeOutput:
        result, matte = (output.path for output in self.outputs[-2:])
        video = (ProResVideo if self._format == "prores" else InputImpl.VideoFromFile)(str(result))
        saved = ui.SavedResult(self.outputs[0].path.name, self._subfolder, io.FolderType.output)
        # A browser plays H.264 alone.
        shown = (
            ui.PreviewVideo([saved])
            if self._format == "h264"
            else ui.PreviewText(f"Saved as {Path(self._subfolder, saved.filename)}")
        )
        return io.NodeOutput(video, InputImpl.VideoFromFile(str(matte)), ui=shown)


def _pair(stem: Path, format: Format) -> list[Output]:
    matte_format: Format = "png" if format == "png" else "h264"
    return [
        Output(Path(f"{stem}{CODECS[format].suffixes[0]}"), format),
        Output(Path(f"{stem}matte{CODECS[matte_format].suffixes[0]}"), matte_format, matte=True),
    ]
