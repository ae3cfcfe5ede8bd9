"""The source beside the result, as a video on the node."""

from pathlib import Path
from typing import Any

from comfy_api.latest import InputImpl, io, ui

from ..generaser_core.before_after import write_before_after
from .controls import fps_input
from .saving import free_stem
from .sockets import CATEGORY, Bar, to_footage, video_input


class BeforeAfter(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GenEraserBeforeAfter",
            display_name="GenEraser Before and After",
            category=CATEGORY,
            description="Saves and plays two clips side by side. Files of any length are streamed.",
            is_output_node=True,
            inputs=[
                video_input("before", "The source, on the left. It gives the timing and sound."),
                video_input("after", "The result, on the right, with as many frames."),
                io.String.Input(
                    "filename_prefix",
                    default="generaser/before_after",
                    tooltip="Where in the output folder the video is saved.",
                ),
                fps_input(),
            ],
            outputs=[io.Video.Output("video", tooltip="The two side by side, as saved.")],
        )

    @classmethod
    def execute(
        cls, before: Any, after: Any, filename_prefix: str, fps: float = 24.0
    ) -> io.NodeOutput:
        bar = Bar()
        left, right = (to_footage(clip, fps, False, bar) for clip in (before, after))
        stem, subfolder = free_stem(filename_prefix, left.size)
        path = Path(f"{stem}.mp4")
        write_before_after(path, left, right, bar)
        shown = ui.PreviewVideo([ui.SavedResult(path.name, subfolder, io.FolderType.output)])
        return io.NodeOutput(InputImpl.VideoFromFile(str(path)), ui=shown)
