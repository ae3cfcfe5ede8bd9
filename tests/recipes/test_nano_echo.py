import numpy as np
import pytest
from footage import walk

from generaser_core.recipes.nano_echo import echoes
from generaser_core.shot.images import as_float

CLIP = walk(pan=0)
FRAMES = list(map(as_float, CLIP.source))
# The photo alone: the clean clip still has the blue box, which walks the other way.
PLATE = as_float(np.where(np.arange(192)[:, None] > 140, CLIP.clean[-1], CLIP.clean[0]))


def test_the_echo_holds_the_objects_shadow_and_not_the_passer_by():
    found = echoes(FRAMES, CLIP.masks, [PLATE] * len(FRAMES))
    for echo, frame, shadow in zip(found, FRAMES, CLIP.shadows, strict=True):
        assert echo[shadow][:, :3].max() < -0.03
        assert np.abs(frame - PLATE)[:20].max() > 0.3
        assert not echo[:20].any()


def test_the_echo_keeps_its_pace_while_the_object_is_out_of_sight():
    masks = [mask & (index >= 4) for index, mask in enumerate(CLIP.masks)]
    found = echoes(FRAMES, masks, [PLATE] * len(FRAMES))
    for echo, shadow in zip(found[:4], CLIP.shadows, strict=False):
        assert echo[shadow][:, :3].max() < -0.03


@pytest.mark.parametrize("count", [1, 2])
def test_too_few_frames_give_none(count):
    assert not np.any(echoes(FRAMES[:count], CLIP.masks[:count], [PLATE] * count))
