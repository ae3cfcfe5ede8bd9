"""Small clips with known answers."""

from typing import NamedTuple

import cv2
import numpy as np
import skimage.data


class Walk(NamedTuple):
    source: list
    clean: list
    masks: list
    shadows: list


def walk(frames=17, size=(192, 112), pan=1, speed=6):
    """A red box and its shadow cross a photo under a panning camera; a blue box walks above."""
    width, height = size
    photo = cv2.resize(skimage.data.immunohistochemistry(), (width + pan * frames + 64, height))
    clip = Walk([], [], [], [])
    for t in range(frames):
        clean = photo[:, pan * t : pan * t + width].copy()
        clean[4:20, 150 - 3 * t : 162 - 3 * t] = (30, 40, 200)
        mask, shadow = np.zeros((2, height, width), bool)
        left = 20 + speed * t
        mask[40:80, left : left + 14] = True
        for row in range(80, min(98, height)):
            shadow[row, left + row - 80 : left + row - 64] = True
        source = clean.copy()
        source[shadow] //= 2
        source[mask] = (200, 30, 30)
        for part, frame in zip(clip, (source, clean, mask, shadow), strict=True):
            part.append(frame)
    return clip


def psnr(frames, truth, where):
    error = np.stack(frames).astype(float) - np.stack(truth)
    return 10 * np.log10(255**2 / np.mean(error[np.stack(where)] ** 2))
