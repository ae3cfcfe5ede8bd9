from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from generaser_core.shot.box import Box
from generaser_core.shot.crops import Cropper, Subject, assign, follow
from generaser_core.shot.plan import Canvas, Window
from generaser_core.shot.shot import LINGER, Shot
from generaser_core.shot.spans import find_objects, spans

CANVAS = Canvas(area=64 * 64, grid=16, frames=33, overlap=8)


def shot_of(boxes, size, frames=None):
    """`boxes` are those of the mask in each frame, before a grey wall."""

    def masks():
        for present in boxes:
            mask = np.zeros(size[::-1], bool)
            for box in present:
                mask[box.slices] = True
            yield mask

    return Shot.of(frames or [np.full((*size[::-1], 3), 128, np.uint8)] * len(boxes), masks())


def plan(shot, canvas=CANVAS, tight=False):
    cropper = Cropper(shot.size, canvas, tight)
    tracks = (find_objects(shot, span) for span in spans(shot, canvas))
    return [w for found in tracks for w in cropper.windows([Subject(t, t) for t in found])]


@settings(max_examples=20)
@given(st.integers(1, 120), st.integers(16, 200), st.integers(16, 100), st.booleans())
def test_windows_cover_every_frame_and_the_object_on_the_models_grid(count, width, height, tight):
    dots = [[Box(i % width, 8, i % width + 1, 9)] for i in range(count)]
    windows = plan(shot_of(dots, (width, height)), tight=tight)
    ranges = sorted({window.frames for window in windows}, key=min)
    assert (ranges[0].start, ranges[-1].stop) == (0, count)
    assert all(a.stop - b.start == CANVAS.overlap for a, b in pairwise(ranges))
    assert all(len(frames) % 4 == 1 for frames in ranges[:-1])
    assert all(len(w.frames) <= 33 and w.size[0] % 16 == w.size[1] % 16 == 0 for w in windows)
    for index, (dot,) in enumerate(dots):
        assert any(w.box_at(index).meet(dot) == dot for w in windows if index in w.frames)


@given(st.lists(st.tuples(*[st.integers(0, 99)] * 2, *[st.integers(1, 100)] * 2), min_size=1))
def test_a_following_crop_holds_each_box_at_one_size_within_the_frame(places):
    needed = [Box(x, y, x + width, y + height) for x, y, width, height in places]
    boxes = follow(needed, (200, 200))
    assert len({box.size for box in boxes}) == 1
    assert all(Box.whole((200, 200)).meet(box) == box for box in boxes)
    assert all(box.meet(inner) == inner for box, inner in zip(boxes, needed, strict=True))


def test_a_small_object_gets_a_crop_with_room_for_its_effects():
    (window,) = plan(shot_of([[Box(2000, 1000, 2040, 1100)]], (3840, 2160)))
    assert window.boxes == (Box(1800, 800, 2240, 1300),)


def test_a_crop_glides_after_an_object_that_shakes():
    shaken = [[Box(100 + 9 * i + i % 2 * 6, 60, 110 + 9 * i + i % 2 * 6, 70)] for i in range(20)]
    (window,) = plan(shot_of(shaken, (400, 130)))
    assert set(np.diff([box.left for box in window.boxes])) <= {8, 9, 10}


def test_distant_objects_get_a_window_each_and_near_ones_share():
    left, beside, right = Box(40, 60, 50, 70), Box(70, 60, 80, 70), Box(700, 60, 710, 70)
    first, second = sorted(
        w.boxes[0] for w in plan(shot_of([[left, beside, right]] * 2, (800, 130)))
    )
    assert first.left < left.left < beside.right < first.right < 200
    assert 600 < second.left < right.left < right.right < second.right


def test_only_the_frames_round_the_objects_time_are_worked_on():
    boxes = [[Box(4, 4, 8, 8)] if 50 <= index < 60 else [] for index in range(120)]
    covered = {index for window in plan(shot_of(boxes, (32, 32))) for index in window.frames}
    assert covered == set(range(50 - LINGER, 60 + LINGER))


def test_no_window_crosses_a_cut():
    frames = [np.full((32, 32, 3), 40 if index < 7 else 200, np.uint8) for index in range(20)]
    windows = plan(shot_of([[Box(4, 4, 8, 8)]] * 20, (32, 32), frames))
    assert [window.frames for window in windows] == [range(7), range(7, 20)]


def test_a_scouted_change_widens_the_crop_of_the_nearest_object():
    bodies = {0: Box(40, 60, 50, 70)}, {0: Box(900, 60, 910, 70)}
    subjects = assign([Subject(body, body) for body in bodies], [(0, Box(200, 60, 210, 70))], 0)
    first, second = Cropper((1000, 130), CANVAS).windows(subjects)
    assert (first.boxes[0].right, second.boxes[0].left) == (214, 868)


def test_a_crop_is_widened_only_on_a_side_that_cuts_a_change_off():
    cropper, window = (
        Cropper((400, 200), CANVAS),
        Window.still(range(1), Box(0, 50, 100, 150), (64, 64)),
    )
    assert cropper.widened(window, [(0, Box(0, 90, 60, 110))]) is None
    assert cropper.widened(window, [(0, Box(0, 90, 100, 110))]).boxes == (Box(0, 50, 150, 150),)
