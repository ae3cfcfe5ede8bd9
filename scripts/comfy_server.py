"""A real ComfyUI with the pack installed, on this machine's loopback, driven over HTTP."""

import json
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from environment import HOST, PYTHON, ROOT, copy_pack

Json = Any
WORKFLOW = ROOT / "workflows" / "erase_with_nano.json"
SAMPLE = ROOT / "generaser_core" / "assets" / "sample"
HAS_GPU = "import torch; raise SystemExit(not torch.accelerator.is_available())"


def read_workflow(path: Path = WORKFLOW) -> Json:
    return json.loads(path.read_text(encoding="utf-8"))


@dataclass
class Server:
    url: str
    folder: Path
    output: Path
    process: subprocess.Popen[bytes]

    def call(self, route: str, body: Json = None) -> Json:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            self.url + route, data, {"Content-Type": "application/json"}
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(request, timeout=120) as response:
                return json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            raise RuntimeError(f"ComfyUI refused {route}: {error.read().decode()}") from error

    def to_prompt(self, workflow: Json) -> Json:
        """What the frontend would queue for a saved workflow in which no node is bypassed."""
        links = {link[0]: [str(link[1]), link[2]] for link in workflow["links"]}
        prompt = {}
        for node in workflow["nodes"]:
            if node["type"] == "MarkdownNote":
                continue
            schema = self.call(f"/object_info/{node['type']}")[node["type"]]["input"]
            inputs = dict(zip(_widgets(schema), node.get("widgets_values") or [], strict=False))
            inputs.pop(None, None)
            inputs |= {i["name"]: links[i["link"]] for i in node["inputs"] if i["link"] is not None}
            prompt[str(node["id"])] = {"class_type": node["type"], "inputs": inputs}
        return prompt

    def queue(self, prompt: Json) -> str:
        reply = self.call("/prompt", {"prompt": prompt})
        # The host takes a prompt if any one of its outputs is valid.
        if reply["node_errors"]:
            raise RuntimeError(f"ComfyUI refused a part of the prompt: {reply['node_errors']}")
        return str(reply["prompt_id"])

    def wait(self, job: str) -> Json:
        """The job's entry in the history, however it ended."""
        while not (history := self.call(f"/history/{job}")):
            time.sleep(0.2)
        return history[job]

    def run(self, prompt: Json) -> list[Path]:
        """The files that the prompt saved, relative to the output folder."""
        entry = self.wait(self.queue(prompt))
        for kind, message in entry["status"]["messages"]:
            if kind == "execution_error":
                raise RuntimeError(f"{message['node_type']}: {message['exception_message']}")
        saved = [file for output in entry["outputs"].values() for file in output.get("images", [])]
        return [Path(f["subfolder"], f["filename"]) for f in saved if f["type"] == "output"]

    def wait_until_up(self) -> None:
        deadline = time.monotonic() + 600
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.call("/system_stats")
                return
            except urllib.error.URLError:
                time.sleep(0.25)
        log = (self.folder / "server.log").read_text(errors="replace")
        raise RuntimeError(f"ComfyUI did not start:\n{log}")


def _widgets(schema: Json) -> Iterator[str | None]:
    """Their names in saved order. None stands for a seed's control, which is not an input."""
    for name, (kind, *rest) in (schema.get("required", {}) | schema.get("optional", {})).items():
        if (
            isinstance(kind, list)
            or kind in ("INT", "FLOAT", "STRING", "BOOLEAN")
            or "COMBO" in kind
        ):
            yield name
            if rest and rest[0].get("control_after_generate"):
                yield None


def _install_copy(custom_nodes: Path) -> None:
    copy_pack(custom_nodes / "ComfyUI-GenEraser")


@contextmanager
def serve(output: Path, install: Callable[[Path], None] = _install_copy) -> Iterator[Server]:
    """`install` fills its custom_nodes. Nothing is written to the host's own folders."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "custom_nodes").mkdir()
        install(folder / "custom_nodes")
        command: list[str | Path] = [
            *(PYTHON, HOST / "main.py", "--disable-api-nodes", "--listen", "127.0.0.1"),
            *("--port", str(port), "--base-directory", folder, "--output-directory", output),
            *("--database-url", "sqlite:///:memory:"),
            *(["--cpu"] if subprocess.run([PYTHON, "-c", HAS_GPU], check=False).returncode else []),
        ]
        with (
            (folder / "server.log").open("wb") as log,
            subprocess.Popen(command, cwd=HOST, stdout=log, stderr=log) as process,
        ):
            try:
                server = Server(f"http://127.0.0.1:{port}", folder, output, process)
                server.wait_until_up()
                yield server
            finally:
                process.kill()
