"""On flat pictures, whose scores can be worked out on paper."""

import math

import numpy as np
import pytest

from generaser_core.evaluation.regions import score_regions

CLEAN = np.full((60, 120, 3), 100, np.uint8)
MASK, SHADOW = np.zeros((2, 60, 120), bool)
MASK[10:20, 10:20] = SHADOW[30:40, 10:30] = True


def off_by(in_object, in_shadow):
    return (CLEAN + (in_object * MASK - in_shadow * SHADOW)[..., None]).astype(np.uint8)


def score(*results, shadow=40):
    count = len(results)
    return score_regions([off_by(100, shadow)] * count, [MASK] * count, [CLEAN] * count, results)


def decibels(ratio):
    return pytest.approx(20 * math.log10(ratio), abs=1e-3)


def test_the_object_and_its_effect_are_scored_apart():
    scores = score(off_by(5, 4))
    assert scores.object_psnr == decibels(255 / 5)
    assert scores.effect_psnr == decibels(255 / 4)
    assert scores.effect_gain == decibels(40 / 4)
    assert scores.over_perfect_fill == decibels(math.sqrt(200 * 40**2 / (100 * 5**2 + 200 * 4**2)))


def test_filling_the_mask_alone_gains_nothing():
    scores = score(off_by(0, 40))
    assert (scores.object_psnr, scores.effect_gain, scores.over_perfect_fill) == (100, 0, 0)


def test_an_effect_of_twelve_levels_or_less_has_no_score():
    assert math.isnan(score(CLEAN, shadow=12).effect_gain)
    assert score(CLEAN, shadow=13).effect_gain > 0


def test_one_level_of_change_far_from_the_object_counts():
    assert score(off_by(5, 4)).identical_percent == 100
    assert score(off_by(5, 4), CLEAN + np.uint8([0, 0, 1])).identical_percent == 50


def test_flicker_is_an_error_that_changes():
    assert score(off_by(6, 6), off_by(6, 6)).flicker == 0
    assert score(off_by(6, 6), off_by(-6, -6), off_by(6, 6)).flicker == pytest.approx(12, abs=1e-3)
    assert math.isnan(score(CLEAN).flicker)
