from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from generaser_core.shot.plan import Box, Canvas, plan_shot


def moving_dot(count, width, height):
    masks = np.zeros((count, height, width), bool)
    masks[np.arange(count), height // 2, np.arange(count) % width] = True
    return list(masks)


@given(st.integers(1, 200), st.integers(16, 300), st.integers(16, 300), st.sampled_from([0, 8]))
def test_windows_cover_every_frame_and_the_object_on_the_models_grid(count, width, height, overlap):
    masks = moving_dot(count, width, height)
    windows = plan_shot(masks, Canvas(area=64 * 64, grid=16, frames=33, overlap=overlap)).windows
    assert (windows[0].frames.start, windows[-1].frames.stop) == (0, count)
    assert all(a.frames.stop - b.frames.start == overlap for a, b in pairwise(windows))
    for window in windows:
        assert len(window.frames) <= 33
        assert window.size[0] % 16 == window.size[1] % 16 == 0
        assert all(masks[index][window.box.slices].any() for index in window.frames)


def test_a_small_object_gets_a_crop_with_room_for_its_effects():
    mask = np.zeros((2160, 3840), bool)
    mask[1000:1100, 2000:2040] = True
    (window,) = plan_shot([mask], Canvas(area=64 * 64, grid=8, frames=33, overlap=0)).windows
    assert window.box == Box(1800, 800, 2240, 1300)


def test_windows_without_the_object_are_left_out():
    masks = [np.zeros((32, 32), bool)] * 20 + moving_dot(10, 32, 32)
    plan = plan_shot(masks, Canvas(area=64, grid=8, frames=10, overlap=0))
    assert [window.frames for window in plan.windows] == [range(20, 30)]
