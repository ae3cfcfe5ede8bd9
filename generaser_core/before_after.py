"""Two clips side by side in one video, a frame at a time."""

from pathlib import Path

import numpy as np

from .errors import GenEraserError
from .progress import Progress, unwatched, watched
from .shot.box import Box
from .shot.footage import Footage
from .shot.images import as_type, at_most
from .shot.write import write_clip

# Of each half. Browsers play nothing much larger than two of these.
SHOWN_AREA = 1920 * 1080


def write_before_after(
    path: Path, before: Footage, after: Footage, progress: Progress = unwatched
) -> None:
    """With the shape, timing and sound of `before`."""
    if before.count != after.count:
        raise GenEraserError(
            f"The clip before has {before.count} frames, and the one after has {after.count}. "
            "Connect the source that the result was made from, trimmed alike."
        )
    # An odd side would need a kind of H.264 that few players know.
    width, height = (side + side % 2 for side in at_most(before.size, SHOWN_AREA))
    clips = [(clip.cursor(), Box.whole(clip.size)) for clip in (before, after)]
    frames = (
        as_type(np.hstack([at(index).rgb(box, (width, height)) for at, box in clips]), np.uint8)
        for index in range(before.count)
    )
    write_clip(path, watched(frames, progress, "comparing", before.count), before)
