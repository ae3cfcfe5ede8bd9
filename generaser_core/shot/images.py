"""Image layouts and the few operations that every stage needs.

An Image is float32 in 0..1, [height, width, 3] or [height, width]. A Mask is bool, [height, width],
and True erases. Sizes are (width, height), and matrices act on (x, y, 1) at pixel centres.
"""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]
Mask = NDArray[Any]
Matrix = NDArray[Any]
Size = tuple[int, int]

LEVEL = 1 / 255


def size_of(image: Image) -> Size:
    return image.shape[1], image.shape[0]


def as_float(image: Image) -> Image:
    """From whichever type the frames are stored in."""
    if image.dtype.kind == "u":
        return np.multiply(image, 1 / np.iinfo(image.dtype).max, dtype=np.float32)
    return image.astype(np.float32, copy=False)


def as_type(image: Image, dtype: Any) -> Image:
    """The inverse of as_float, clipped to the valid range."""
    clipped = image.clip(0, 1)
    if np.dtype(dtype).kind == "u":
        clipped = np.rint(clipped * np.iinfo(dtype).max)
    return clipped.astype(dtype, copy=False)


def resize(image: Image, size: Size) -> Image:
    shrinks = size[0] * size[1] < image.shape[0] * image.shape[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def shrink(image: Image, size: Size) -> Image:
    """As `resize`, but by halves, which is several times faster on a large frame."""
    halvings = int(math.log2(max(min(image.shape[1] / size[0], image.shape[0] / size[1]), 1)))
    if not halvings:
        return image if size_of(image) == size else resize(image, size)
    for times in range(halvings, -1, -1):
        if size_of(image) != (step := (size[0] << times, size[1] << times)):
            image = cv2.resize(image, step)
    return image


def resize_mask(mask: Mask, size: Size) -> Mask:
    """Shrinking keeps every pixel that the mask touches, so that a thin limb survives."""
    shrunk = min(mask.shape[1], size[0]), min(mask.shape[0], size[1])
    if shrunk != size_of(mask):
        mask = resize(mask * np.uint16(65535), shrunk) > 0
    return mask if shrunk == size else resize(mask * np.uint8(255), size) > 127


def scaling(source: Size, target: Size) -> Matrix:
    """Where `resize` moves each pixel."""
    x, y = target[0] / source[0], target[1] / source[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def translation(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], dtype=np.float64)


def blur(image: Image, sigma: float) -> Image:
    """Gaussian. A wide one runs on a smaller copy, which costs the same at any width."""
    step = int(sigma / 2)
    if step < 2:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    width, height = size_of(image)
    small = resize(image, (-(-width // step), -(-height // step)))
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / step), (width, height))


def grow(mask: Mask, radius: float) -> Mask:
    """By a disc. Only the mask's surroundings are visited."""
    reach = round(radius)
    grown = mask.astype(np.uint8, order="C")
    x, y, width, height = cv2.boundingRect(grown)
    near = grown[max(y - reach, 0) : y + height + reach, max(x - reach, 0) : x + width + reach]
    if width and reach <= 16:
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1, 2 * reach + 1))
        near[:] = cv2.dilate(near, disc)
    elif width:
        # This costs the same at any radius.
        near[:] = cv2.distanceTransform(1 - near, cv2.DIST_L2, 5) <= reach
    return grown.view(bool)


def per_channel(weight: Image, like: Image) -> Image:
    """A map repeated for each channel: several times faster in arithmetic than broadcasting."""
    return cv2.merge([weight] * like.shape[2]) if like.ndim == 3 else weight


def mean_square(image: Image) -> Image:
    """Over the three colours."""
    weights = np.array([[1 / 3, 1 / 3, 1 / 3, 0]])[:, : image.shape[2]]
    return cv2.transform(np.square(image), weights)


def mix(under: Image, over: Image, alpha: Image) -> Image:
    mixed: Image = under + (over - under) * per_channel(alpha, under)
    return mixed


def fill_holes(image: Image, known: Mask) -> Image:
    """Continues the known pixels smoothly into the rest (push-pull)."""
    weight = known.astype(np.float32)
    return spread(image * per_channel(weight, image), weight)


def spread(weighted: Image, weight: Image) -> Image:
    """An image from its weighted values, borrowing from further away where the weight is low."""
    if weight.min() > 0.5 or min(weight.shape) <= 2:
        total = per_channel(weight, weighted)
        return weighted / np.maximum(total, 1e-12)
    coarse = spread(cv2.pyrDown(weighted), cv2.pyrDown(weight))
    return weighted + cv2.pyrUp(coarse, dstsize=size_of(weight)) * per_channel(1 - weight, weighted)


def at_most(size: Size, area: float) -> Size:
    """`size`, shrunk if need be to about `area` pixels."""
    scale = min((area / (size[0] * size[1])) ** 0.5, 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
