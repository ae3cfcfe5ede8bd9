from dataclasses import replace

import numpy as np
import pytest
import skimage.data

from generaser_core.text.words import embed_words
from generaser_core.training.scenes import hard
from generaser_core.training.scenes.backdrop import PhotoBackdrop
from generaser_core.training.scenes.effects import Shade
from generaser_core.training.scenes.scene import VOCABULARY, Role, Scene, random_scene

PHOTOS = [skimage.data.coffee()]
SIZE = (144, 88)


def scene(seed):
    rng = np.random.default_rng(seed)
    return random_scene(rng, PhotoBackdrop(rng, PHOTOS, SIZE), PHOTOS)


def staged(situation, seed):
    rng = np.random.default_rng(seed)
    return situation(hard.Director(rng, PhotoBackdrop(rng, PHOTOS, SIZE), PHOTOS))


def changed(frame):
    return np.abs(frame.source - frame.clean).max(axis=2) > 0.03


@pytest.mark.parametrize("make", hard.WORDS)
def test_each_effect_shows_outside_the_object_and_is_named_in_words_that_nano_knows(make):
    base, name = scene(2), hard.WORDS[make]
    shown = []
    for seed in range(7):
        effect = make(np.random.default_rng(seed), SIZE)
        alone = Scene(base.backdrop, Role(base.target.actor, {name: effect}), [])
        frame = alone.render(0)
        shown.append(changed(frame)[frame.cover == 0].sum())
        assert np.array_equal(frame.clean, base.backdrop.frame(0).clip(0, 1))
    assert np.median(shown) > 20
    assert name in alone.text.effects
    assert embed_words(name, VOCABULARY).sum() == 1


def test_bystanders_and_their_effects_stay_in_the_clean_clip():
    crowded = next(
        s for s in map(scene, range(50)) if len(s.bystanders) > 1 and s.bystanders[0].effects
    )
    first, *others = crowded.bystanders
    assert np.array_equal(
        crowded.render(3).clean, Scene(crowded.backdrop, first, others).render(3).source
    )


@pytest.mark.parametrize("situation", hard.SITUATIONS)
def test_each_situation_renders_valid_frames_that_depend_only_on_the_seed(situation):
    for seed in range(3):
        first, again = (staged(situation, seed).render(9) for _ in range(2))
        for image, same in zip(first, again, strict=True):
            assert image.dtype == np.float32
            assert 0 <= image.min() <= image.max() <= 1
            assert np.array_equal(image, same)


@pytest.mark.parametrize(("natural", "light"), [(True, 0.5), (False, 0.25)])
def test_two_shadows_under_one_sun_are_no_darker_than_one(natural, light):
    base = scene(2)
    everywhere = {"shadow": lambda *_: Shade(np.full((*SIZE[::-1], 3), 0.5, np.float32))}
    roles = [Role(base.target.actor, everywhere) for _ in range(2)]
    source, clean, _ = Scene(base.backdrop, roles[0], roles[1:], natural).render(0)
    corner = base.backdrop.frame(0)[0, 0]
    assert source[0, 0] == pytest.approx(light * corner)
    assert clean[0, 0] == pytest.approx(0.5 * corner)


@pytest.mark.parametrize(("nearer", "hidden"), [(1e-4, True), (-1e-4, False)])
def test_a_natural_mask_leaves_out_what_a_nearer_bystander_hides(nearer, hidden):
    base = scene(2)
    twin = replace(base.target.actor, place=base.target.actor.place + np.array([0, nearer]))
    cover = Scene(base.backdrop, base.target, [Role(twin, {})], natural=True).render(0).cover
    assert (cover.max() < 0.5) == hidden


def test_an_effect_reaches_in_from_a_target_that_is_out_of_the_frame():
    frames = [staged(hard.offstage, seed).render(0) for seed in range(20)]
    assert sum(not f.cover.any() and changed(f).sum() > 20 for f in frames) >= 8


def test_an_effect_outlasts_its_actor_and_dies_away():
    lingering = staged(hard.aftermath, 0)
    before, after, later = (lingering.render(lingering.target.gone + t) for t in (0, 2, 80))
    assert before.cover.any()
    assert not after.cover.any()
    assert changed(after).sum() > 20
    assert not changed(later).any()


def test_with_the_target_absent_there_are_bystanders_and_nothing_to_erase():
    for seed in range(10):
        empty = staged(hard.absent, seed)
        frame = empty.render(0)
        assert not frame.cover.any()
        assert not changed(frame).any()
        assert np.abs(frame.clean - empty.backdrop.frame(0)).max() > 0.1
