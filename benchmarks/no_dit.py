"""What stands in for the DiT where a benchmark leaves it out."""

import cv2
import numpy as np

from generaser_core.evaluation.regions import EFFECT_LEVELS
from generaser_core.shot.images import LEVEL, Image, Mask, blur


def paste_plate(frame: Image, mask: Mask, plate: Image) -> Image:
    """The plate, wherever a difference from it touches the mask."""
    differs = np.abs(blur(plate - frame, 0.7)).max(axis=2) > EFFECT_LEVELS * LEVEL
    regions = cv2.connectedComponents((differs | mask).view(np.uint8))[1].astype(int)
    return np.where(np.isin(regions, regions[mask])[..., None], plate, frame)
