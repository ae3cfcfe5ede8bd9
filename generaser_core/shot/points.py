"""Grids of positions, through which one frame is looked up from another.

Points are float32 [rows, columns, 2]: an (x, y) for each pixel of some grid.
"""

from collections.abc import Callable

import cv2
import numpy as np

from .images import Image, Matrix, Size

Points = Image


def grid(size: Size, to_frame: Matrix) -> Points:
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size))
    return transform(cv2.merge([x, y]), to_frame)


def transform(points: Points, matrix: Matrix) -> Points:
    return cv2.perspectiveTransform(points, matrix)


def look_up(
    image: Image,
    points: Points,
    interpolation: int = cv2.INTER_LINEAR,
    outside: float | None = None,
) -> Image:
    """Beyond the image it gives `outside`, or else the nearest edge."""
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    # OpenCV's type hints lack the form with one map.
    remap: Callable[..., Image] = cv2.remap
    return remap(image, points, None, interpolation, None, border, (outside or 0,) * 4)
