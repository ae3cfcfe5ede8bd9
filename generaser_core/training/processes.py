"""The processes of a run, as `accelerate launch` has set them up."""

from datetime import timedelta

from accelerate import Accelerator, DistributedType, InitProcessGroupKwargs

from ..errors import GenEraserError
from .config import NanoConfig, TrainingConfig

# One process may wait this long for the others to fill their share of the cache.
PATIENCE = timedelta(hours=6)


def join_processes(config: TrainingConfig) -> Accelerator:
    """Also makes this process's own GPU the current one, which is the one that the host takes."""
    accelerator = Accelerator(
        mixed_precision="bf16" if config.precision == "bf16" else "no",
        kwargs_handlers=[InitProcessGroupKwargs(timeout=PATIENCE)],
    )
    if accelerator.distributed_type == DistributedType.FSDP:
        if not accelerator.is_fsdp2 or isinstance(config, NanoConfig):
            raise GenEraserError(
                "FSDP serves the Wan layouts, in its version 2. Launch with "
                "configs/accelerate/fsdp.yaml for those, and with ddp.yaml for nano."
            )
        # Autocast does the mixing. FSDP's own would round the timestep and RoPE to bf16 as well.
        accelerator.state.fsdp_plugin.mixed_precision_policy = None
    return accelerator
