"""Sets up, then erases the sample's walker and shadow in a real ComfyUI."""

import json

from comfy_server import WORKFLOW, serve
from environment import ROOT, set_up

if __name__ == "__main__":
    set_up()
    print("Starting ComfyUI...", flush=True)
    with serve(ROOT / "output") as server:
        print(
            f"Running {WORKFLOW.name} on the sample, a synthetic scene over a photo...", flush=True
        )
        for file in server.run(server.to_prompt(json.loads(WORKFLOW.read_text(encoding="utf-8")))):
            print("Wrote", ROOT / "output" / file)
