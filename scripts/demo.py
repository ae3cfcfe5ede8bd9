"""Sets up, then erases the sample's walker and shadow in a real ComfyUI."""

from comfy_server import WORKFLOW, read_workflow, serve
from environment import ROOT, set_up

if __name__ == "__main__":
    set_up()
    print("Starting ComfyUI...", flush=True)
    with serve(ROOT / "output") as server:
        print(
            f"Running {WORKFLOW.name} on the sample, a synthetic scene over a photo...", flush=True
        )
        for file in server.run(server.to_prompt(read_workflow())):
            print("Wrote", ROOT / "output" / file)
