"""Times what loading the pack adds to the start of a real ComfyUI.

    python benchmarks/startup.py

The server's log gives tenths of a second, so the pack is loaded through a stopwatch.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))
from comfy_server import serve
from environment import ROOT

RUNS = 3
STOPWATCH = """
import pathlib, time
import nodes
from comfy_api.latest import ComfyExtension

class Stopwatch(ComfyExtension):
    async def get_node_list(self):
        wall, cpu = time.perf_counter(), time.process_time()
        assert await nodes.load_custom_node({pack!r})
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        pathlib.Path({report!r}).write_text(f"{{wall:.3f}} s | {{cpu:.3f}} s")
        return []

comfy_entrypoint = Stopwatch
"""


def time_one_start() -> str:
    with tempfile.TemporaryDirectory() as name:
        report = Path(name, "time.txt")

        def install(custom_nodes: Path) -> None:
            stopwatch = STOPWATCH.format(pack=str(ROOT), report=str(report))
            (custom_nodes / "stopwatch.py").write_text(stopwatch, encoding="utf-8")

        with serve(Path(name), install):
            return report.read_text()


if __name__ == "__main__":
    print("wall | CPU")
    for _ in range(RUNS):
        print(time_one_start(), flush=True)
