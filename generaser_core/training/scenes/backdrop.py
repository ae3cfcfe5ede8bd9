"""The world behind the actors: photos under a camera, with parallax and moving water."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from numpy.random import Generator

from ...errors import GenEraserError
from ...shot.images import Image, Matrix, Size, as_float, mix, per_channel, resize, translation
from .chance import churning_noise, log_uniform, pick, sign, smooth_noise

PHOTO_SIDE = 768


class Backdrop(Protocol):
    size: Size

    def frame(self, time: float) -> Image: ...

    def camera(self, time: float) -> Matrix:
        """From the pixels of the middle frame to those of the frame at `time`."""


def load_photos(folder: Path) -> list[Image]:
    paths = [p for p in sorted(folder.glob("*")) if p.suffix.lower() in (".jpg", ".jpeg", ".png")]
    if not paths:
        raise GenEraserError(f"No photos in {folder}. docs/training.md says how to collect some.")
    photos = []
    for path in paths:
        photo = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
        if photo is None:
            raise GenEraserError(f"{path} is not a readable image. Remove it or save it again.")
        scale = min(PHOTO_SIDE / min(photo.shape[:2]), 1)
        photos.append(resize(photo, (round(photo.shape[1] * scale), round(photo.shape[0] * scale))))
    return photos


def random_texture(rng: Generator, photos: Sequence[Image], size: Size, contrast: float) -> Image:
    """A piece of a photo in other colours, so that a few photos go a long way."""
    photo = pick(rng, photos)
    height, width = (int(side * rng.uniform(0.3, 1)) for side in photo.shape[:2])
    top, left = rng.integers(photo.shape[0] - height + 1), rng.integers(photo.shape[1] - width + 1)
    shrink = rng.uniform(0.35, 1)
    tile = math.ceil(size[0] * shrink), math.ceil(size[1] * shrink)
    piece = as_float(resize(photo[top : top + height, left : left + width], tile))
    piece = cv2.copyMakeBorder(
        piece, size[1] - tile[1], 0, size[0] - tile[0], 0, cv2.BORDER_REFLECT
    )
    mean = np.array(cv2.mean(piece)[:3])
    matrix = (np.eye(3)[rng.permutation(3)] if rng.random() < 0.3 else np.eye(3)) * contrast
    tone = rng.uniform(0.15, 0.85) + rng.normal(0, log_uniform(rng, 0.02, 0.2), 3)
    offset = (tone if rng.random() < 0.7 else mean) - matrix @ mean
    recoloured: Image = cv2.transform(piece, np.column_stack([matrix, offset]))
    return cv2.flip(recoloured.clip(0.02, 1), int(rng.integers(-1, 2)))


class PhotoBackdrop:
    """A far layer that the camera tracks, and a near one that slides against it."""

    def __init__(self, rng: Generator, photos: Sequence[Image], size: Size) -> None:
        self.size = width, height = size
        moving = rng.random() < 0.8
        self.pan = moving * rng.normal(0, log_uniform(rng, 0.002, 0.03), 2) * (height, height / 4)
        self.zoom, self.roll = moving * rng.normal(0, (log_uniform(rng, 5e-4, 8e-3), 1e-3))
        parallax = moving * (rng.random() < 0.65) * log_uniform(rng, 3e-4, 0.02)
        self.slide = (
            parallax * rng.normal(0, 1, (2, 3)) * [[0.5, 1.5, height], [0.2, 0.7, height / 3]]
        )
        self.flicker = rng.normal(0, log_uniform(rng, 1e-4, 3e-3))

        world = (2 * width, 2 * height)
        self.far = random_texture(rng, photos, world, rng.uniform(0.5, 1.3))
        self.near = random_texture(rng, photos, world, log_uniform(rng, 0.12, 1.2))
        horizon = rng.uniform(0.1, 0.8) if rng.random() < 0.8 else 2
        self.cover = _near_cover(rng, world, (horizon + 0.5) * height)
        _clutter(rng, self.far)
        _clutter(rng, self.near)

        self.swell = (rng.random() < 0.25) * log_uniform(rng, 0.01, 0.08)
        self.waves = smooth_noise(
            rng, size, (int(rng.integers(6, 40)), int(rng.integers(15, 50))), 2
        )
        self.wave_rate = sign(rng) * rng.uniform(0.1, 0.8)

    def camera(self, time: float) -> Matrix:
        scale, angle = math.exp(self.zoom * time), math.degrees(self.roll * time)
        turn = cv2.getRotationMatrix2D((self.size[0] / 2, self.size[1] / 2), angle, scale)
        matrix: Matrix = translation(*(self.pan * time)) @ np.vstack([turn, [0, 0, 1]])
        return matrix

    def frame(self, time: float) -> Image:
        width, height = self.size
        centre = translation(-width, -height)
        to_frame = self.camera(time) @ translation(width / 2, height / 2)
        slid = to_frame @ (np.eye(3) + np.vstack([self.slide * time, [0, 0, 0]])) @ centre
        far = self._film(self.far, to_frame @ centre)
        near, cover = self._film(self.near, slid), self._film(self.cover, slid)
        if self.swell:
            waves = churning_noise(self.waves, self.wave_rate * time)
            near += per_channel(self.swell * waves, near)
        return mix(far, near, cover) * (1 + self.flicker * time)

    def _film(self, layer: Image, matrix: Matrix) -> Image:
        return cv2.warpAffine(layer, matrix[:2], self.size, borderMode=cv2.BORDER_REFLECT)


class Paper:
    """Another backdrop, bleached until only its darkest parts show, as ink."""

    def __init__(self, rng: Generator, under: Backdrop) -> None:
        self.under, self.size = under, under.size
        self.white = (rng.uniform(0.55, 0.92) + rng.normal(0, 0.02, 3)).astype(np.float32)
        self.ink = float(np.quantile(under.frame(0), rng.uniform(0, 0.15)))

    def camera(self, time: float) -> Matrix:
        return self.under.camera(time)

    def frame(self, time: float) -> Image:
        above = self.under.frame(time) - self.ink
        page: Image = self.white * (1 + np.minimum(0.08 * above, 12 * above)).clip(0.1)
        return page


def _near_cover(rng: Generator, size: Size, horizon: float) -> Image:
    """The ground below a slanted horizon, and a few posts."""
    width, height = size
    cover = np.zeros((height, width), np.uint8)
    slant = rng.normal(0, 0.12) * height
    ground = [(0, horizon - slant), (width, horizon + slant), (width, 9 * height), (0, 9 * height)]
    cv2.fillPoly(cover, [np.array(ground, np.int32)], 255, cv2.LINE_AA)
    for x in rng.integers(width, size=rng.poisson(1.0)).tolist():
        top = (x + int(rng.normal(0, 0.05) * height), int(rng.uniform(0, 0.6) * height))
        cv2.line(cover, (x, height), top, 255, 1 + int(rng.random() * height / 30), cv2.LINE_AA)
    return as_float(cover)


def _clutter(rng: Generator, layer: Image) -> None:
    """Lines, boards and fixed shade: built places have more of them than the photos do."""
    height, width = layer.shape[:2]
    for _ in range(rng.poisson(2.5)):
        shape = np.zeros((height, width), np.uint8)
        extent = (log_uniform(rng, 0.1, 1.5) * height, log_uniform(rng, 0.004, 0.15) * height)
        angle = pick(rng, (0, 90, rng.uniform(0, 180))) + rng.normal(0, 6)
        corners = cv2.boxPoints(((rng.random() * width, rng.random() * height), extent, angle))
        cv2.fillPoly(shape, [corners.astype(np.int32)], 255, cv2.LINE_AA)
        gain, tint = pick(rng, ((rng.uniform(0.3, 0.8), 0), (0.2, 0.8)))
        paint = tint * (rng.random() + rng.normal(0, 0.1, 3)).clip(0, 1)
        inside = shape > 0
        layer[inside] = layer[inside] + as_float(shape[inside])[:, None] * (
            layer[inside] * (gain - 1) + paint
        )
