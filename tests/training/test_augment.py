import numpy as np
import pytest

from generaser_core.training.augment import cut
from generaser_core.training.triplets import Frames


def corner_clip(width, height):
    """A white object in a corner of frame 7 alone. Red and green give each pixel's position."""
    clean = np.zeros((12, height, width, 3), np.float32)
    clean[..., 0], clean[..., 1] = np.meshgrid(np.linspace(0, 1, width), np.linspace(0, 1, height))
    masks = np.zeros(clean.shape[:3], bool)
    masks[7, 2:26, -26:-2] = np.tri(24)
    return Frames(list(np.where(masks[..., None], 1, clean)), list(masks), list(clean))


@pytest.mark.parametrize("size", [(96, 64), (64, 160), (200, 48)])
def test_every_cut_shows_the_object_and_moves_all_three_clips_alike(size):
    for rng in (None, *map(np.random.default_rng, range(12))):
        source, mask, clean = cut(corner_clip(*size), (48, 32), 5, rng)
        changed = source[..., 2] > 0.5
        assert source.shape == clean.shape == (5, 32, 48, 3)
        assert (changed & mask).sum() > 0.5 * changed.sum() > 0
        assert np.array_equal(source[~mask.any(axis=(1, 2))], clean[~mask.any(axis=(1, 2))])
        # A smeared border would stop the ramp.
        assert np.diff(clean[..., 0], axis=2).min() > 0


def test_augmented_cuts_differ_in_framing_and_in_the_fit_of_the_mask():
    cuts = [cut(corner_clip(96, 64), (96, 64), 1, np.random.default_rng(n)) for n in range(20)]
    fits = [mask.sum() / (source[..., 2] > 0.5).sum() for source, mask, _ in cuts]
    assert len({clean.tobytes() for _, _, clean in cuts}) == 20
    assert min(fits) < 0.95
    assert max(fits) > 1.7


def test_the_plain_cut_changes_nothing_and_holds_a_short_clips_last_frame():
    frames = corner_clip(96, 64)
    for part, whole in zip(cut(frames, (96, 64), 17), frames, strict=True):
        np.testing.assert_allclose(part, whole + whole[-1:] * 5, atol=1e-6)
