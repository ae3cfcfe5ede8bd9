"""One process of a training run, as `runs.launch` starts it."""

import gc
import os
import signal
import sys
from pathlib import Path

import torch

from generaser_core.host import start_host


def work(rendezvous, stage, kill_at, *files):
    """`kill_at` is a step: halfway through writing its state, the process is killed."""
    from generaser_core.training.config import read_config
    from generaser_core.training.trainer import train

    rank, world = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    torch.distributed.init_process_group("gloo", rendezvous, rank=rank, world_size=world)
    save = torch.save

    def save_or_die(state, path):
        save(state, path)
        if str(state["step"]) == kill_at:
            os.truncate(path, 1000)
            os.kill(os.getpid(), signal.SIGKILL)

    torch.save = save_or_die
    gc.freeze()
    for file in files:
        train(read_config(Path(file)), stage or None)
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    start_host()
    work(*sys.argv[1:])
