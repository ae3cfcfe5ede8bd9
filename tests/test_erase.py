"""The whole job, with the shipped and trained nano."""

import threading
from dataclasses import replace

import cv2
import numpy as np
import pytest
from footage import psnr, walk

from generaser_core.erase import Job, erase_frames, load_by_name, repaint
from generaser_core.finish.composite import Finisher
from generaser_core.painter import Painter
from generaser_core.recipes.vae import decode
from generaser_core.sampling import Sampling, sample
from generaser_core.shot.outputs import Output
from generaser_core.shot.plan import Window
from generaser_core.shot.shot import Shot


@pytest.fixture(scope="module")
def nano():
    return load_by_name("nano")


def test_the_joins_of_a_still_shot_change_no_more_than_the_windows_do(nano):
    still, rng = walk(1, pan=0, speed=0), np.random.default_rng(0)
    noisy = (still.source[0] + rng.normal(0, 2, (80, 112, 192, 3))).clip(0, 255).astype(np.uint8)
    shot = Shot.of(list(noisy), still.masks)
    painted = list(repaint(nano, shot, Sampling()))
    frames = np.stack([done.frame for done in Finisher(shot).composite(painted)]).astype(float)

    changes = np.abs(np.diff(frames, axis=0))[:, still.masks[0] | still.shadows[0]].mean(
        axis=(1, 2)
    )
    first, second, third = (window.frames for window, _ in painted)
    joins = [np.arange(b.start - 1, a.stop) for a, b in ((first, second), (second, third))]
    inside = np.delete(changes, np.concatenate(joins))
    assert all(changes[join].mean() <= inside.max() for join in joins)
    assert np.abs(frames[:10].mean(axis=0) - frames[-10:].mean(axis=0))[still.masks[0]].mean() < 1


def test_a_window_that_is_sampled_in_parts_comes_out_as_it_would_whole(nano):
    clip = walk(10)
    shot = Shot.of(clip.source, clip.masks)
    painter, window = Painter(nano, shot), Window.still(range(10), shot.whole, (64, 40))
    whole = decode(nano.vae, sample(nano.model, painter.condition(window), Sampling()))
    assert np.stack(painter.paint(window, Sampling()).frames) == pytest.approx(
        whole.numpy(), abs=1e-4
    )


def test_a_small_object_in_a_large_frame_loses_its_shadow(nano):
    clip = walk(9, pan=0, speed=9)
    wall = cv2.resize(clip.clean[0][24:], (1280, 720))

    def placed(parts, ground):
        frames = np.stack([ground] * len(parts))
        frames[:, 300:412, 500:692] = parts
        return list(frames)

    source, clean = (placed(parts, wall) for parts in (clip.source, clip.clean))
    masks, shadows = (placed(m, np.zeros((720, 1280), bool)) for m in (clip.masks, clip.shadows))
    frames = erase_frames(replace(nano, prompt="box shadow"), source, masks, Sampling())
    assert psnr(frames, clean, masks) > 30
    assert psnr(frames, clean, shadows) > psnr(source, clean, shadows) + 12


def test_a_shadow_that_comes_in_before_its_object_goes(nano):
    source, clean, masks, shadows = ([x[:, 64:] for x in part] for part in walk(24, pan=0, speed=4))
    frames, last = erase_frames(nano, source, masks, Sampling()), slice(7, 8)
    assert not masks[7].any()
    before, after = (psnr(part[last], clean[last], shadows[last]) for part in (source, frames))
    assert after > before + 6


@pytest.mark.parametrize("side", ["model", "finishing"])
def test_a_failure_on_either_side_stops_both_and_leaves_nothing(nano, tmp_path, side):
    def fail(*_):
        if (threading.current_thread() is threading.main_thread()) == (side == "model"):
            raise KeyboardInterrupt

    clip, threads = walk(3), threading.active_count()
    job = Job(nano, Shot.of(clip.source, clip.masks), progress=fail)
    with pytest.raises(KeyboardInterrupt):
        job.write(
            [Output(tmp_path / "new" / "out.mp4", "h264"), Output(tmp_path / "m", "png", True)]
        )
    assert not list(tmp_path.iterdir())
    assert threading.active_count() <= threads
