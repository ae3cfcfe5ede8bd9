"""Times nano's erase: each stage, the command line and the Erase node, with peak memory.

    python benchmarks/speed.py CLIP... [--only stages|command|node] [--reference]

A CLIP is a folder with video.mp4 and mask.mp4, or a shape such as 1280x720x96 for walker.py.
docs/speed.md gives the method and the current figures.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import torch
from walker import make_clip, parse

from generaser_core.finish.composite import Finisher
from generaser_core.finish.outlook import Painted
from generaser_core.host import start_host
from generaser_core.recipes.quality import Quality
from generaser_core.shot.decode import open_video
from generaser_core.shot.outputs import Output
from generaser_core.shot.read import open_footage, stream_masks
from generaser_core.shot.shot import Shot
from generaser_core.shot.write import writing
from generaser_core.text.bipartite import BipartiteText

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))
from comfy_server import serve

TEXT = BipartiteText("the person", "its shadow and reflection")
WAYS = "stages", "command", "node"


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def measure(pid: int, wait: Callable[[], object]) -> Cost:
    """Of a process, for as long as `wait` takes. Its resident memory is read 20 times a second."""
    process, peak, done = psutil.Process(pid), 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        with suppress(psutil.Error):
            while not done.wait(0.05):
                peak = max(peak, process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    wait()
    done.set()
    return Cost(time.perf_counter() - start, peak)


def time_command(clip: Path, output: Path, quality: Quality = "standard") -> Cost:
    command = [str(Path(sys.executable).with_name("generaser")), "erase", str(clip / "video.mp4")]
    command += ["--mask", str(clip / "mask.mp4"), "-o", str(output), "--quality", quality]
    with subprocess.Popen([*command, "--object", TEXT.object, "--effects", TEXT.effects]) as run:
        cost = measure(run.pid, run.wait)
    if run.returncode:
        sys.exit(run.returncode)
    return cost


def time_node(clip: Path, output: Path) -> Cost:
    """From queueing to the saved result, on a server that is already up."""
    links = {"model": ["switch", 0], "vae": ["nano", 2], "video": ["video", 0], "mask": ["mask", 0]}
    experts = {"locator": ["nano", 0], "preserver": ["nano", 1], "boundary": 0.875}
    widgets = {"prompt": TEXT.prompt, "quality": "standard", "format": "h264"}
    nodes = {
        "video": ("LoadVideo", {"file": "video.mp4"}),
        "mask": ("LoadVideo", {"file": "mask.mp4"}),
        "nano": ("GenEraserNanoLoader", {}),
        "switch": ("GenEraserExpertSwitch", experts),
        "erase": ("GenEraserErase", links | widgets),
    }
    prompt = {key: {"class_type": kind, "inputs": inputs} for key, (kind, inputs) in nodes.items()}
    with serve(output) as server:
        for name in ("video.mp4", "mask.mp4"):
            shutil.copy(clip / name, server.folder / "input")
        return measure(server.process.pid, lambda: server.run(prompt))


def time_stages(clip: Path, output: Path, quality: Quality = "standard") -> Counter[str]:
    """In milliseconds. They run in turn, where the real job overlaps them."""
    from generaser_core.erase import load_by_name
    from generaser_core.painter import Painter
    from generaser_core.planner import Planner
    from generaser_core.recipes.vae import decode
    from generaser_core.sampling import Sampling, sample

    spent: Counter[str] = Counter()

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        spent[name] += round(1000 * (time.perf_counter() - start))

    eraser, painted = load_by_name("nano", TEXT.prompt), []
    with stage("read"):
        shot = Shot(open_footage(clip / "video.mp4"), stream_masks(clip / "mask.mp4"))
    with stage("track"):
        painter = Painter(eraser, shot)
    with stage("plan"), torch.inference_mode():
        for window in Planner(painter, quality).windows():
            with stage("condition"):
                conditioned = painter.condition(window)
            with stage("sample"):
                latent = sample(eraser.model, conditioned, Sampling(quality=quality))
                painted.append(
                    Painted(window, list(decode(eraser.vae, latent).contiguous().numpy()))
                )
    with stage("finish"), writing([Output(output, "h264")], shot.footage) as write:
        for done in Finisher(shot).composite(painted):
            with stage("write"):
                write(*done)
    spent.subtract({"plan": spent["condition"] + spent["sample"], "finish": spent["write"]})
    return spent


def report(clip: Path, folder: Path, ways: list[str], start_up: float, reference: bool) -> None:
    with open_video(clip / "video.mp4") as video:
        frames = video.frames
        print(f"\n{clip.name}: {video.width}x{video.height}x{frames}")

    def show(name: str, cost: Cost, start_up: float = 0) -> None:
        rate, memory = frames / (cost.seconds - start_up), cost.peak_bytes / 1e9
        print(f"  {name}: {cost.seconds:.1f} s, {rate:.2f} frames/s, {memory:.2f} GB", flush=True)

    if "command" in ways:
        show("command", command := time_command(clip, folder / "standard.mp4"), start_up)
        if reference:
            slow = time_command(clip, folder / "reference.mp4", "reference")
            print(f"  command at reference: {slow.seconds / command.seconds:.1f}x as long")
    if "node" in ways:
        show("node", time_node(clip, folder))
    if "stages" in ways:
        stages = time_stages(clip, folder / "stages.mp4")
        print(
            "  ms a frame:", ", ".join(f"{name} {ms / frames:.0f}" for name, ms in stages.items())
        )
        if reference:
            sampling = time_stages(clip, folder / "slow.mp4", "reference")["sample"]
            print(f"  sampling at reference: {sampling / stages['sample']:.1f}x as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--only", choices=WAYS, action="append", help="may be given twice")
    parser.add_argument("--reference", action="store_true", help="compare with that quality too")
    parser.add_argument("--keep", type=Path, help="a new folder for the clips and results")
    args = parser.parse_args()
    start_host()
    with tempfile.TemporaryDirectory() as name:
        root = (args.keep or Path(name)).resolve()
        make_clip(root / "blink", (128, 72), 1)
        start_up = time_command(root / "blink", root / "blink" / "out.mp4").seconds
        print(f"The command starts in {start_up:.1f} s, which its frames/s leave out.")
        for number, clip in enumerate(args.clips):
            folder = root / str(number) / clip.name
            if not clip.is_dir():
                make_clip(clip := folder, *parse(clip.name))
            report(clip, folder, args.only or list(WAYS), start_up, args.reference)


if __name__ == "__main__":
    main()
