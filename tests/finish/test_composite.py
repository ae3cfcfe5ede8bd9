import cv2
import numpy as np
import pytest
from footage import psnr, walk
from hypothesis import given, settings
from hypothesis import strategies as st

from generaser_core.errors import GenEraserError
from generaser_core.finish.checks import match_results
from generaser_core.finish.composite import Finisher, Finishing
from generaser_core.finish.painted_plate import CleanPlate
from generaser_core.finish.plate import median_plate, usable_pixels
from generaser_core.shot.box import Box
from generaser_core.shot.images import as_float, grow, resize
from generaser_core.shot.plan import Plan, Window
from generaser_core.shot.shot import Marks, Shot

CLIP = walk()


def repainted(frames, size=(96, 56)):
    """As a large remover gives them: smaller, tinted and noisy all over."""
    rng = np.random.default_rng(0)
    small = [as_float(resize(frame, size)) for frame in frames]
    return [
        (f * [0.92, 0.97, 0.95] + 0.04 + rng.normal(0, 0.01, f.shape)).astype("f") for f in small
    ]


def finish(shot, results, plan=None, **settings):
    done = list(Finisher(shot, Finishing(**settings)).composite(match_results(shot, results, plan)))
    return np.stack([each.frame for each in done]), np.stack([each.matte for each in done])


@pytest.fixture(scope="module")
def finished():
    return finish(Shot.of(CLIP.source, CLIP.masks), [repainted(CLIP.clean)])


def test_real_pixels_beat_the_removers_own_in_the_object_and_the_shadow(finished):
    enlarged = [255 * resize(frame, (192, 112)) for frame in repainted(CLIP.clean)]
    for region in (CLIP.masks, CLIP.shadows):
        assert psnr(finished[0], CLIP.clean, region) > psnr(enlarged, CLIP.clean, region) + 6


def test_what_the_remover_did_not_mean_to_change_is_the_source(finished):
    far = ~np.stack([grow(m | s, 14) for m, s in zip(CLIP.masks, CLIP.shadows, strict=True)])
    assert np.array_equal(finished[0][far], np.stack(CLIP.source)[far])


def test_where_no_frame_saw_the_background_the_result_is_used_without_its_tint():
    still = walk(3, pan=0, speed=0)
    frames, _ = finish(Shot.of(still.source, still.masks), [repainted(still.clean)])
    error = (frames.astype(float) - still.clean)[np.stack(still.masks)]
    assert np.abs(error.mean(axis=0)).max() < 2


def test_the_protect_mask_wins():
    shot = Shot.of(CLIP.source, CLIP.masks, Marks(protect=CLIP.shadows))
    frames, mattes = finish(shot, [repainted(CLIP.clean)])
    shadows = np.stack(CLIP.shadows)
    assert np.array_equal(frames[shadows], np.stack(CLIP.source)[shadows])
    assert not mattes[shadows].any()


def test_a_glow_over_most_of_the_picture_is_not_taken_for_the_removers_tint():
    still = walk(3, pan=0, speed=0)
    y, x = np.indices((112, 192))
    glow = 50 * np.exp(-((((x - 27) ** 2 + (y - 60) ** 2) / 85**2) ** 2))[..., None]
    clean = [frame // 2 for frame in still.clean]
    lit = [(frame // 2 + glow).astype(np.uint8) for frame in still.source]
    frames, _ = finish(Shot.of(lit, still.masks), [repainted(clean)])
    around = ~np.stack(still.masks) & (glow[..., 0] > 20)
    assert np.abs((frames.astype(float) - clean)[around]).mean() < 8


def test_a_faint_shadow_goes_beside_an_object_that_fills_much_of_the_picture():
    clean, body, shadow = CLIP.clean[0], np.s_[:, :70], np.s_[40:70, 70:120]
    source, mask = clean.copy(), np.zeros(clean.shape[:2], bool)
    source[body], mask[body] = 0, True
    source[shadow] -= 10
    assert finish(Shot.of([source], [mask]), [[clean]])[1][0][shadow].min() > 0.9


def test_a_higher_sensitivity_takes_a_fainter_effect():
    faint = [np.where(s[..., None], c - 4, f) for f, c, _, s in zip(*CLIP, strict=True)]
    shot, shadows = Shot.of(faint, CLIP.masks), np.stack(CLIP.shadows)
    low, high = (finish(shot, [CLIP.clean], sensitivity=level)[1][shadows] for level in (1, 3))
    assert low.mean() < 0.4 < 0.9 < high.mean()


@pytest.mark.parametrize(("plate_frame", "first"), [(0, 0), (8, 0), (0, 7)])
def test_a_painted_plate_follows_the_camera_and_shows_what_no_frame_does(plate_frame, first):
    clip = walk(9, pan=2, speed=-2)
    smeared = [cv2.blur(frame, (15, 15)) for frame in clip.clean]
    result = [
        np.where(m[..., None], s, c)
        for s, c, m in zip(smeared, clip.clean, clip.masks, strict=True)
    ]
    shot = Shot.of(clip.source, clip.masks, Marks(first=first))
    plate, erased = CleanPlate(clip.clean[plate_frame], plate_frame), np.stack(clip.masks)
    erased[:first] = False
    without, painted = (finish(shot, [result], plate=given)[0] for given in (None, plate))
    assert psnr(painted, clip.clean, erased) > 38 > 30 > psnr(without, clip.clean, erased)


def test_a_plate_is_used_only_where_it_is_painted():
    still = walk(2, pan=0, speed=0)
    patch = np.zeros((112, 192, 4), np.uint8)
    patch[40:60, 20:34] = (0, 255, 0, 255)
    shot = Shot.of(still.source, still.masks)
    frame = finish(shot, [still.clean], plate=CleanPlate(patch))[0][1]
    assert frame[50, 27] == pytest.approx((0, 255, 0), abs=9)
    assert frame[72, 27] == pytest.approx(still.clean[1][72, 27], abs=3)


@pytest.mark.parametrize(
    ("plate", "message"),
    [
        (CleanPlate(CLIP.clean[0][:50]), "not the shape"),
        (CleanPlate(CLIP.clean[0], 17), "0 to 16"),
        (CleanPlate(255 - CLIP.clean[0][::-1]), "not show frame 0"),
    ],
)
def test_a_plate_that_does_not_fit_is_named(plate, message):
    with pytest.raises(GenEraserError, match=message):
        Finisher(Shot.of(CLIP.source, CLIP.masks), Finishing(plate=plate))


def test_regrain_matches_the_sources_grain():
    grainy = list(np.random.default_rng(0).normal(0.5, 0.02, (2, 128, 128, 3)).astype("f"))
    mask = np.zeros((128, 128), bool)
    mask[40:90, 40:90] = True
    shot, smooth = Shot.of(grainy, [mask]), [np.full((32, 32, 3), 0.5, "f")] * 2
    plain, grained = (finish(shot, [smooth], regrain=amount)[0][:, mask] for amount in (0, 1))
    assert plain.std() < 0.004
    assert grained.std() == pytest.approx(0.02, rel=0.15)


def test_distant_objects_are_each_finished_from_their_own_window():
    frames, mask = [np.full((64, 400, 3), 0.5, "f")] * 2, np.zeros((64, 400), bool)
    mask[24:40, 24:40] = mask[24:40, 360:376] = True
    boxes = Box(0, 0, 64, 64), Box(336, 0, 400, 64)
    plan = Plan(2, (400, 64), tuple(Window.still(range(2), box, (64, 64)) for box in boxes))
    results = [[np.where(mask[:, :64, None], np.float32(v), frames[0][:, :64])] * 2 for v in (0, 1)]
    finished = finish(Shot.of(frames, [mask]), results, plan)[0]
    assert finished[0, 32, [32, 200, 368], 0] == pytest.approx([0, 0.5, 1], abs=0.01)


def test_overlapping_windows_fade_into_each_other():
    frames, mask = [np.full((64, 64, 3), 0.5, "f")] * 12, np.zeros((64, 64), bool)
    mask[20:44, 20:44] = True
    spans, box = (range(8), range(4, 12)), Box(0, 0, 64, 64)
    plan = Plan(12, (64, 64), tuple(Window.still(span, box, (64, 64)) for span in spans))
    results = [[np.where(mask[..., None], np.float32(level), frames[0])] * 8 for level in (0, 1)]
    centre = finish(Shot.of(frames, [mask]), results, plan)[0][:, 32, 32, 0]
    assert centre == pytest.approx([0] * 4 + [0.2, 0.4, 0.6, 0.8] + [1] * 4, abs=0.01)


def test_nothing_is_borrowed_across_a_cut():
    still = walk(4, pan=0, speed=0)
    other = [255 - frame[::-1] for frame in still.clean]
    masks = still.masks + [np.zeros_like(still.masks[0])] * 4
    alone = finish(Shot.of(still.source, still.masks), [repainted(still.clean)])[0]
    joined = finish(Shot.of(still.source + other, masks), [repainted(still.clean + other)])[0]
    assert np.array_equal(joined, [*alone, *other])


@settings(max_examples=25)
@given(
    count=st.integers(1, 5),
    size=st.tuples(st.integers(16, 150), st.integers(16, 150)),
    result_size=st.tuples(st.integers(8, 200), st.integers(8, 200)),
    channels=st.sampled_from([3, 4]),
    dtype=st.sampled_from([np.uint8, np.uint16, np.float32]),
    corner=st.booleans(),
)
def test_any_clip_keeps_its_form_and_its_pixels_outside_the_matte(
    count, size, result_size, channels, dtype, corner
):
    noise = np.random.default_rng(count).random((count, size[1], size[0], channels))
    pictures = (noise * (1 if dtype is np.float32 else np.iinfo(dtype).max)).astype(dtype)
    mask = np.zeros(size[::-1], bool)
    mask[(slice(1), slice(1)) if corner else (slice(5, 12), slice(5, None))] = True
    results = [cv2.resize(frame[..., :3].astype("f"), result_size) for frame in noise]
    frames, mattes = finish(Shot.of(list(pictures), [mask]), [results], Plan.whole(count, size))
    assert (frames.shape, frames.dtype) == (pictures.shape, pictures.dtype)
    assert np.isfinite(frames).all()
    assert (mattes[:, mask] == 1).all()
    assert np.array_equal(frames[mattes == 0], pictures[mattes == 0])
    assert np.array_equal(frames[..., 3:], pictures[..., 3:])


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([CLIP.clean[:9]], "9 frames for 17"),
        ([CLIP.clean] * 2, "Connect the plan"),
        ([[frame[20:, 40:] for frame in CLIP.clean]], "not show the same picture"),
    ],
)
def test_a_result_that_does_not_fit_is_named(results, message):
    with pytest.raises(GenEraserError, match=message):
        finish(Shot.of(CLIP.source, CLIP.masks), results)


def test_a_nan_in_the_result_is_named_before_it_spreads():
    result = repainted(CLIP.clean)
    result[5][0, 0, 0] = np.nan
    with pytest.raises(GenEraserError, match="NaN or infinite values in frame 5"):
        finish(Shot.of(CLIP.source, CLIP.masks), [result])


def test_a_thin_shadow_in_most_views_is_lifted_from_the_plate_only_when_asked():
    clear, lit = np.zeros((40, 40), bool), np.full((40, 40, 3), 200, np.uint8)
    shaded = lit.copy()
    shaded[20] = 150
    views = [usable_pixels(frame, clear) for frame in [shaded] * 5 + [lit] * 2]
    for unshade, expected in ((False, shaded), (True, lit)):
        assert median_plate(as_float(shaded), clear, views, unshade) == pytest.approx(
            as_float(expected)
        )


def test_the_plate_is_the_median_of_the_views_that_are_not_masked():
    clear, hidden = np.zeros((2, 8, 8), bool)
    hidden[:] = True
    seen = [(10, clear), (255, hidden), (200, clear), (0, hidden), (51, clear), (0, hidden)]
    views = [usable_pixels(np.full((8, 8, 3), v, np.uint8), m) for v, m in seen]
    assert median_plate(np.zeros((8, 8, 3), "f"), clear, views) == pytest.approx(0.2)
