import numpy as np
import pytest
import skimage.data

from generaser_core.text.words import embed_words
from generaser_core.training.scenes.backdrop import PhotoBackdrop
from generaser_core.training.scenes.effects import EFFECTS
from generaser_core.training.scenes.scene import VOCABULARY, Role, Scene, random_scene

PHOTOS = [skimage.data.coffee()]
SIZE = (144, 88)


def scene(seed):
    rng = np.random.default_rng(seed)
    return random_scene(rng, PhotoBackdrop(rng, PHOTOS, SIZE), PHOTOS)


@pytest.mark.parametrize("name", EFFECTS)
def test_each_effect_shows_outside_the_object_and_is_named_in_words_that_nano_knows(name):
    base = scene(2)
    effect = EFFECTS[name](np.random.default_rng(1), SIZE)
    alone = Scene(base.backdrop, Role(base.target.actor, {name: effect}), [])
    source, clean, cover = alone.render(0)
    assert (np.abs(source - clean).max(axis=2)[cover == 0] > 0.03).sum() > 20
    assert np.array_equal(clean, base.backdrop.frame(0).clip(0, 1))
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
