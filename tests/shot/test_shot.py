import numpy as np
import pytest
from footage import walk

from generaser_core.errors import GenEraserError
from generaser_core.shot.flow import Flow
from generaser_core.shot.images import grow
from generaser_core.shot.reel import Reel
from generaser_core.shot.shot import Marks, Shot

CLIP = walk(6)


def fitted(masks, **marks):
    shot = Shot.of(CLIP.source, masks, Marks(**marks))
    return np.stack([shot.masks[index].within(shot.whole) for index in range(shot.count)])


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
    assert np.array_equal(fitted([form(mask) for mask in CLIP.masks]), CLIP.masks)


def test_one_mask_serves_every_frame():
    assert np.array_equal(fitted(CLIP.masks[:1]), CLIP.masks[:1] * 6)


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
        Shot.of(CLIP.source, masks)


def test_growth_widens_the_object_and_not_what_goes_with_it():
    expected = [
        grow(mask, 3) | shadow for mask, shadow in zip(CLIP.masks, CLIP.shadows, strict=True)
    ]
    assert np.array_equal(fitted(CLIP.masks, also=CLIP.shadows, grow=3), expected)


@pytest.mark.parametrize("masks", [CLIP.masks, CLIP.masks[2:5]])
def test_a_frame_range_takes_masks_for_the_clip_or_for_itself(masks):
    expected = [mask & (2 <= index <= 4) for index, mask in enumerate(CLIP.masks)]
    assert np.array_equal(fitted(masks, first=2, last=4), expected)


@pytest.mark.parametrize(("first", "last"), [(6, -1), (0, 6), (3, 2)])
def test_a_range_beyond_the_clip_is_named(first, last):
    with pytest.raises(GenEraserError, match="has frames 0 to 5"):
        fitted(CLIP.masks, first=first, last=last)


def follow(shot, x, y):
    """Where a point of frame 0 lies in each later frame that it sees."""
    reel, point = Reel(shot), np.float32([[[x, y]]])
    reel.hold(range(1))
    list(reel.look_ahead())
    flow = Flow(reel, lambda index: grow(shot.masks[index].within(shot.whole), 5), True)
    return [path.locate(point)[0, 0] for path in flow.paths(0, point, 1)]


def test_the_background_is_followed_behind_the_object():
    clip = walk(9, pan=3)
    assert follow(Shot.of(clip.source, clip.masks), 60, 50)[-1] == pytest.approx((36, 50), abs=0.5)


def test_a_near_surface_is_followed_at_its_own_speed():
    far, near = walk(7, pan=1, size=(320, 240)), walk(7, pan=3, size=(320, 240))
    frames = [np.vstack([f[:140], n[140:]]) for f, n in zip(far.source, near.source, strict=True)]
    shot = Shot.of(frames, far.masks)
    assert follow(shot, 200, 60)[-1] == pytest.approx((194, 60), abs=1)
    assert follow(shot, 200, 200)[-1] == pytest.approx((182, 200), abs=1.5)


def test_a_cut_between_plain_walls_of_one_brightness_is_found():
    red, green = (
        np.full((112, 192, 3), colour, np.uint8) for colour in ((200, 50, 50), (50, 126, 50))
    )
    assert len(follow(Shot.of([red] * 3 + [green] * 3, CLIP.masks), 60, 50)) == 2


def test_nothing_is_followed_across_a_cut():
    frames = CLIP.source[:3] + [255 - frame[::-1] for frame in CLIP.source[3:]]
    assert len(follow(Shot.of(frames, CLIP.masks), 60, 50)) == 2


def test_a_logo_does_not_hide_a_cut():
    frames = [f.copy() for f in CLIP.source[:3] + [255 - frame[::-1] for frame in CLIP.source[3:]]]
    for frame in frames:
        frame[:, 110:] = CLIP.clean[0][:, 110:]
    assert Shot.of(frames, CLIP.masks).takes == [range(3), range(3, 6)]


@pytest.mark.parametrize("gain", [0.85, 0.6])
def test_a_flash_is_no_cut(gain):
    dimmed = [
        (frame * gain).astype(np.uint8) if i == 3 else frame for i, frame in enumerate(CLIP.source)
    ]
    assert Shot.of(dimmed, CLIP.masks).takes == [range(6)]


@pytest.mark.parametrize("repeats", [1, 2])
def test_footage_that_cannot_be_tracked_is_one_take(repeats):
    noise = np.random.default_rng(0).integers(0, 255, (6, 112, 192, 3), np.uint8)
    assert len(Shot.of(list(noise.repeat(repeats, 0)), CLIP.masks[:1]).takes) == 1


def test_an_empty_protect_mask_is_pointed_out(caplog):
    Shot.of(CLIP.source, CLIP.masks, Marks(protect=[np.zeros((64, 64))]))
    assert "The protect mask is empty" in caplog.text


def test_a_range_that_misses_the_object_is_named():
    with pytest.raises(GenEraserError, match="empty in frames 0 to 0"):
        fitted([CLIP.masks[0] & False, *CLIP.masks[1:]], last=0)
