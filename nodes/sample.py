"""Puts the sample where Load Video finds it, so that the workflows run as they are opened."""

import logging
import os
import shutil
from pathlib import Path

import folder_paths

from ..generaser_core.errors import GenEraserError
from ..generaser_core.shot.outputs import Output, staged

SAMPLE = Path(__file__).resolve().parents[1] / "generaser_core" / "assets" / "sample"
log = logging.getLogger(__name__)


def offer_sample() -> None:
    """A file that has one of its names stays as it is, and a failure costs only the sample."""
    folder = Path(folder_paths.get_input_directory())
    try:
        for file in SAMPLE.glob("*.mp4"):
            if not os.path.lexists(folder / file.name):
                with staged([Output.named(folder / file.name)]) as (partial,):
                    shutil.copyfile(file, partial.path)
    except (OSError, GenEraserError) as error:
        log.warning(
            "GenEraser's sample is not in %s (%s). Upload it from %s.", folder, error, SAMPLE
        )
