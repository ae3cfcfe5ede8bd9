import numpy as np
import pytest
from footage import walk

from generaser_core.errors import GenEraserError
from generaser_core.shot.shot import Shot

CLIP = walk(6)


@pytest.mark.parametrize(
    "form",
    [
        lambda mask: mask.astype(np.float16),
        lambda mask: np.where(mask, 0.73, 0.27),
        lambda mask: mask * np.uint8(255),
        lambda mask: mask[::2, ::2],
        lambda mask: mask.repeat(3, 0).repeat(3, 1),
    ],
)
def test_masks_in_any_form_come_out_alike(form):
    assert np.array_equal(Shot(CLIP.source, [form(mask) for mask in CLIP.masks]).masks, CLIP.masks)


def test_one_mask_serves_every_frame():
    assert np.array_equal(Shot(CLIP.source, CLIP.masks[:1]).masks, CLIP.masks[:1] * 6)


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        (CLIP.masks[:4], "mask has 4 frames and the video has 6"),
        ([], "mask has 0 frames and the video has 6"),
        ([np.zeros((64, 64))], "mask is empty"),
        ([~mask for mask in CLIP.masks], "looks inverted"),
    ],
)
def test_a_wrong_mask_is_named(masks, message):
    with pytest.raises(GenEraserError, match=message):
        Shot(CLIP.source, masks)


def test_the_camera_is_tracked_past_the_object():
    clip = walk(9, pan=3)
    index, motion = list(Shot(clip.source, clip.masks).camera.walk(0, 1, 20))[-1]
    x, y, w = motion @ [100, 50, 1]
    assert (index, x / w, y / w) == pytest.approx((8, 76, 50), abs=0.5)


def test_the_camera_stops_at_a_cut():
    frames = CLIP.source[:3] + [255 - frame[::-1] for frame in CLIP.source[3:]]
    assert [index for index, _ in Shot(frames, CLIP.masks).camera.walk(0, 1, 20)] == [1, 2]
