"""The questions, the pictures and the reading of answers, with the answers given."""

import numpy as np
import pytest
from footage import walk

from generaser_core.text.bipartite import BipartiteText
from generaser_core.text.describe import UnreadableAnswerError, describe
from generaser_core.text.pictures import pictures_of

CLIP = walk(2)
GLIMPSES = list(zip(CLIP.source, CLIP.masks, strict=True))
RED = (200, 30, 30)


def answering(*answers):
    left = iter(answers)
    return describe(lambda *_: next(left), GLIMPSES)


def red_share(picture):
    return np.mean(np.abs(picture.astype(int) - RED).max(axis=2) < 20)


@pytest.mark.parametrize(
    ("answer", "phrase"),
    [
        (" a red box. It", "a red box"),
        (" a camel standing on a plain white background.\n", "a camel standing"),
        (" a **U.S. flag**, 1.5 m wide\n", "a U.S. flag, 1.5 m wide"),
        (":\n- {a} 赤い箱\n- a lid\n", "{a} 赤い箱"),
    ],
)
def test_an_answer_is_the_rest_of_its_first_sentence(answer, phrase):
    text = answering(answer, " a shadow.\n", " a lawn.\n")
    assert text == BipartiteText(phrase, "a shadow", "a lawn")


@pytest.mark.parametrize(
    ("answer", "effects"), [(" no visible effects.\n", ""), (" noodles.\n", "noodles")]
)
def test_no_effect_is_an_empty_field(answer, effects):
    assert answering(" a box.\n", answer, " a lawn.\n").effects == effects


@pytest.mark.parametrize("answer", ["\n", " 42.\n", " a shadow of a shadow of a"])
def test_an_empty_or_endless_answer_is_an_error_that_shows_it(answer):
    with pytest.raises(UnreadableAnswerError, match=f"for the effects.*leaves{answer.rstrip()}"):
        answering(" a box.\n", answer)


def test_the_model_sees_the_object_alone_then_in_its_scene_then_gone():
    asked = []
    describe(lambda *args: asked.append(args) or " a crate.\n", GLIMPSES)
    alone, within, gone = ([red_share(picture) for picture in shown] for shown, *_ in asked)
    assert alone == pytest.approx([14 * 40 / 48**2] * 2, abs=0.05)
    assert within == pytest.approx([alone[1], *[CLIP.masks[0].mean()] * 2], abs=0.002)
    assert gone == [0, 0]
    assert "shows a crate alone" in asked[1][1]


def test_one_pixel_of_a_large_float_frame_with_alpha_is_still_shown():
    frame, mask = np.zeros((1080, 1920, 4), np.float32), np.zeros((1080, 1920), bool)
    frame[-1, -1, :3], mask[-1, -1] = np.divide(RED, 255), True
    scene, cut_out, _ = pictures_of(frame, mask)
    assert (scene.shape, scene.dtype) == ((432, 768, 3), np.uint8)
    assert red_share(cut_out) == 1
