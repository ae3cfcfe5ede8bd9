import pytest

from generaser_core.text.bipartite import BipartiteText
from generaser_core.text.words import TOKENS, embed_words


@pytest.mark.parametrize(
    ("fields", "prompt"),
    [
        (
            ("a runner.", "his  shadow", "an empty\nroad"),
            "Erase: a runner, together with his shadow. Scene afterwards: an empty road.",
        ),
        (("", "smoke", ""), "Erase: the object, together with smoke."),
        (("", " ", "{a} %s"), "Scene afterwards: {a} %s."),
        (("", "", ""), ""),
    ],
)
def test_the_prompt_says_what_goes_and_then_what_stays(fields, prompt):
    assert BipartiteText(*fields).prompt == prompt


def test_synonyms_and_plurals_share_a_slot_but_the_two_parts_do_not():
    prompt = BipartiteText("A Man, the person", "long shadows", "a person").prompt
    tokens = embed_words(prompt, ["person man", "shadow"])
    assert tokens[0].nonzero().tolist() == [[0, 0], [1, 1], [2, 2]]


def test_unknown_words_give_the_empty_text():
    assert embed_words("ein Läufer 走", ["person"]).tolist() == [[[0, 0]] * TOKENS]
