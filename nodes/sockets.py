"""Between the host's sockets and the core's types."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import Any

import comfy.model_management
import comfy.utils
import numpy as np
from comfy_api.latest import InputImpl, io
from torch import Tensor

from ..generaser_core.progress import Progress, unwatched
from ..generaser_core.shot.footage import Clip, Footage, Media, Playback, Trim, exact_rate
from ..generaser_core.shot.images import Image, as_float, as_type
from ..generaser_core.shot.picture import Rgb
from ..generaser_core.shot.read import Video, stream_masks
from ..generaser_core.shot.shot import Marks, Shot
from ..generaser_core.shot.sound import waveform_file

CATEGORY = "GenEraser"
PlanSocket = io.Custom("GENERASER_PLAN")


def video_input(name: str, tooltip: str) -> Any:
    return io.MultiType.Input(name, [io.Video, io.Image], tooltip=tooltip)


def mask_input(name: str, tooltip: str, **options: Any) -> Any:
    return io.MultiType.Input(name, [io.Mask, io.Video, io.Image], tooltip=tooltip, **options)


def to_shot(
    video: Any, mask: Any, marks: Marks | None = None, progress: Progress = unwatched
) -> Shot:
    """From a VIDEO or IMAGE, whose frames stay float, and anything that `to_masks` takes."""
    if isinstance(video, InputImpl.VideoFromFile):
        footage: Footage = Video(*_file(video), progress)
    else:
        footage = Clip(to_frames(_images(video)))
    return Shot(footage, to_masks(mask), marks, progress)


def to_footage(video: Any, fps: float, lossless: bool, progress: Progress) -> Footage:
    """A VIDEO or IMAGE that is to be written: in whole levels, and with its rate and sound."""
    if isinstance(video, InputImpl.VideoFromFile):
        return Video(*_file(video), progress)
    frames, deep, sound = to_frames(_images(video)), False, None
    if not isinstance(video, Tensor):
        parts = video.get_components()
        fps, deep = parts.frame_rate, video.get_bit_depth() > 8
        if parts.audio and parts.audio["waveform"].numel():
            waveform = parts.audio["waveform"][0].float().cpu().contiguous().numpy()
            sound = waveform_file(waveform, parts.audio["sample_rate"], lossless)
    rate = exact_rate(float(fps))
    dtype = np.uint16 if deep or (lossless and not all(map(_is_8_bit, frames))) else np.uint8
    playback = Playback(rate, sound=sound, trim=Trim(Fraction(0), len(frames) / rate))
    return Clip(frames, playback, lambda frame: as_type(frame, dtype))


def to_frames(images: Tensor) -> list[Image]:
    """Views of an IMAGE, where it already is float32 on the CPU."""
    if images.shape[-1] == 1:
        images = images.expand(-1, -1, -1, 3).contiguous()
    return list(images.detach().cpu().float().numpy())


def to_masks(mask: Any) -> Iterable[Image]:
    """From a mask VIDEO or IMAGE, or a MASK, which nodes put out with two to four dimensions."""
    if isinstance(mask, InputImpl.VideoFromFile):
        return stream_masks(*_file(mask))
    mask = _images(mask)
    if mask.ndim == 4 and mask.shape[-1] in (3, 4):
        return (Rgb(frame).bright() for frame in to_frames(mask))
    mask = mask[..., 0] if mask.ndim == 4 and mask.shape[-1] == 1 else mask
    return (frame.detach().cpu().float().numpy() for frame in mask.unsqueeze(0).flatten(0, -3))


class Bar:
    """A Progress that moves the node's bar, and gives Cancel its chance."""

    def __init__(self) -> None:
        self._bars: dict[str, Any] = defaultdict(lambda: comfy.utils.ProgressBar(1))
        # What the next move shows on the node, in the form of the host's previewers.
        self.preview: Any = None

    def __call__(self, stage: str, done: float, total: int) -> None:
        comfy.model_management.throw_exception_if_processing_interrupted()
        preview, self.preview = self.preview, None
        self._bars[stage].update_absolute(done, total, preview)


def _images(video: Any) -> Tensor:
    images: Tensor = video if isinstance(video, Tensor) else video.get_components().images
    return images


def _file(video: Any) -> tuple[Media, Trim | None]:
    source = video.get_stream_source()
    start, duration = (
        Fraction(time).limit_denominator() for time in video.get_active_trim_window()
    )
    trim = Trim(start, start + duration if duration else None) if start or duration else None
    return source if isinstance(source, BytesIO) else Path(source), trim


def _is_8_bit(frame: Image) -> bool:
    return bool(np.abs(as_float(as_type(frame, np.uint8)) - frame).max() < 1e-6)
