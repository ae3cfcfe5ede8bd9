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


def follow(shot, x, y):
    """Where a point of frame 0 lies in each later frame."""
    return [at[0, 0] for _, _, at in shot.flow.follow(np.float32([[[x, y]]]), 0, 1, 20)]


def test_the_background_is_followed_behind_the_object():
    clip = walk(9, pan=3)
    assert follow(Shot(clip.source, clip.masks), 60, 50)[-1] == pytest.approx((36, 50), abs=0.5)


def test_a_near_surface_is_followed_at_its_own_speed():
    far, near = walk(7, pan=1, size=(320, 240)), walk(7, pan=3, size=(320, 240))
    frames = [np.vstack([f[:140], n[140:]]) for f, n in zip(far.source, near.source, strict=True)]
    shot = Shot(frames, far.masks)
    assert follow(shot, 200, 60)[-1] == pytest.approx((194, 60), abs=1)
    assert follow(shot, 200, 200)[-1] == pytest.approx((182, 200), abs=1.5)


def test_a_cut_between_plain_walls_of_one_brightness_is_found():
    red, green = (
        np.full((112, 192, 3), colour, np.uint8) for colour in ((200, 50, 50), (50, 126, 50))
    )
    assert len(follow(Shot([red] * 3 + [green] * 3, CLIP.masks), 60, 50)) == 2


def test_nothing_is_followed_across_a_cut():
    frames = CLIP.source[:3] + [255 - frame[::-1] for frame in CLIP.source[3:]]
    assert len(follow(Shot(frames, CLIP.masks), 60, 50)) == 2
