"""What a person watches during a job: TensorBoard's curves, and sample clips."""

from typing import Any

import comfy.model_management
import numpy as np
import torch
from einops import rearrange
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from ..recipes.expert import ExpertRecipe
from ..recipes.vae import decode
from ..shot.footage import Clip
from ..shot.images import as_type
from ..shot.write import write_clip
from .jobs import Job

FRAMES_ON_BOARD = 4


class Monitor:
    def __init__(self, job: Job, step: int) -> None:
        self.job = job
        # Hides what a killed run had logged since its last save.
        self.board = SummaryWriter(job.folder / "curves" / job.name, purge_step=step + 1)

    def plot(self, step: int, **values: float) -> None:
        for name, value in values.items():
            self.board.add_scalar(name, value, step)

    @torch.inference_mode()
    def show(self, step: int, latents: list[Tensor], recipe: ExpertRecipe, vae: Any) -> None:
        """Side by side, as a video file and as a few frames on the board."""
        videos = [decode(vae, recipe.latent_format().process_out(x)).cpu() for x in latents]
        comfy.model_management.unload_all_models()
        frames = as_type(rearrange(videos, "n t h w c -> t h (n w) c").numpy(), np.uint8)
        path = self.job.folder / "samples" / f"{self.job.name}-{step:06}.mp4"
        path.unlink(missing_ok=True)  # A killed run may have come this far.
        write_clip(path, list(frames), Clip(list(frames)))
        few = frames[:: -(-len(frames) // FRAMES_ON_BOARD)]
        self.board.add_image("sample", np.concatenate(few), step, dataformats="HWC")

    def close(self) -> None:
        self.board.close()
