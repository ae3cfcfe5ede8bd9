"""Times the default erase through the command line and through the shipped workflow.

    python benchmarks/speed.py CLIP...

Each CLIP is a folder with video.mp4 and mask.mp4. The command's time includes its start-up; the
workflow's is from queueing to the saved result, on a server that is already up.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))
from comfy_server import WORKFLOW, Server, serve


def time_command(clip: Path, output: Path) -> float:
    command: list[str | Path] = [
        Path(sys.executable).with_name("generaser"),
        "erase",
        clip / "video.mp4",
    ]
    start = time.perf_counter()
    subprocess.run([*command, "--mask", clip / "mask.mp4", "-o", output], check=True)
    return time.perf_counter() - start


def time_workflow(clip: Path, server: Server) -> float:
    prompt = server.to_prompt(json.loads(WORKFLOW.read_text(encoding="utf-8")))
    for key, node in list(prompt.items()):
        inputs = node["inputs"]
        if node["class_type"] == "LoadVideo":
            name = "mask.mp4" if "mask" in inputs["file"] else "video.mp4"
            inputs["file"] = f"{clip.name}-{name}"
            shutil.copy(clip / name, server.folder / "input" / inputs["file"])
        elif node["class_type"] == "GenEraserBipartiteText":
            inputs |= {"object": "", "effects": ""}
        elif "before_after" in inputs.get("filename_prefix", ""):
            del prompt[key]
    start = time.perf_counter()
    server.run(prompt)
    return time.perf_counter() - start


if __name__ == "__main__":
    print("clip | size | command line | workflow")
    for clip in map(Path, sys.argv[1:]):
        with av.open(str(clip / "video.mp4")) as file:
            video = file.streams.video[0]
            frames, size = video.frames, f"{video.width}x{video.height}x{video.frames}"
        with tempfile.TemporaryDirectory() as folder:
            seconds = [time_command(clip, Path(folder, "out.mp4"))]
            with serve(Path(folder)) as server:
                seconds.append(time_workflow(clip, server))
        print(
            clip.name,
            size,
            *(f"{s:.0f} s, {frames / s:.1f} fps" for s in seconds),
            sep=" | ",
            flush=True,
        )
