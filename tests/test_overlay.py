"""With the trained nano."""

from itertools import pairwise

import numpy as np
import pytest
from footage import walk

from generaser_core.erase import load_by_name
from generaser_core.overlay import CYAN, MAGENTA, YELLOW, overlays
from generaser_core.painter import Painter
from generaser_core.planner import Planner
from generaser_core.shot.shot import Marks, Shot

CLIP = walk(frames=9, size=(320, 112), speed=12)


@pytest.fixture(scope="module")
def nano():
    return load_by_name("nano", "box shadow")


def tinted(image, colour, clip=CLIP):
    """The frame that the image shows, and where it has that tint."""
    maps = [np.abs(image - (frame / 255 + colour) / 2).max(axis=2) < 1e-3 for frame in clip.source]
    index = int(np.argmax([where.sum() for where in maps]))
    return index, maps[index]


def test_it_shows_the_mask_the_scouted_shadow_and_the_planners_crop(nano):
    shot = Shot.of(CLIP.source, CLIP.masks)
    (image,) = overlays(nano, shot, "standard", 1)
    index, mask = tinted(image, MAGENTA)
    effects = tinted(image, CYAN)[1]
    assert np.array_equal(mask, CLIP.masks[index])
    assert effects[CLIP.shadows[index]].mean() > 0.7
    assert effects.mean() < 0.1
    (window,) = Planner(Painter(nano, shot), "standard").windows()
    box = window.box_at(index)
    assert box != shot.whole
    assert (image[box.top + 30 : box.bottom - 5, [box.left, box.right - 1]] == 1).all()


def test_what_is_protected_is_shown_as_neither_mask_nor_effect(nano):
    protect = np.zeros_like(CLIP.masks[0])
    protect[70:100] = True
    (image,) = overlays(nano, Shot.of(CLIP.source, CLIP.masks, Marks([protect])), "standard", 1)
    assert tinted(image, YELLOW)[1][protect].mean() > 0.9
    assert not (tinted(image, MAGENTA)[1] | tinted(image, CYAN)[1])[protect].any()


def test_a_long_clip_is_scouted_only_where_it_is_shown(nano, monkeypatch):
    clip, planned, plan = walk(frames=80, pan=0, speed=2), [], Planner.plan
    monkeypatch.setattr(Planner, "plan", lambda *args: planned.append(args[1]) or plan(*args))
    (image,) = overlays(nano, Shot.of(clip.source, clip.masks), "standard", 1)
    (span,) = planned
    assert len(span) < 40
    assert tinted(image, MAGENTA, clip)[0] in span


def test_no_frame_is_shown_twice(nano):
    shown = overlays(nano, Shot.of(CLIP.source, CLIP.masks), "standard", 16)
    indices = [tinted(image, MAGENTA)[0] for image in shown]
    assert len(indices) > 1
    assert all(a < b for a, b in pairwise(indices))
