"""Bipartite Text from pictures (the paper's appendix B, whose own prompt is not public).

Each field has its own short question, and the answer's first words are given: small models follow
no format, and they repeat any list of examples in place of looking.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..errors import GenEraserError
from ..shot.images import Image, Mask
from .bipartite import BipartiteText
from .pictures import pictures_of

# From pictures, a question and the opening of the answer to the rest of the answer.
Ask = Callable[[Sequence[Image], str, str], str]

# Not the stop in "U.S. flag", nor the line break before a list.
SENTENCE_END = re.compile(r"(?<![A-Z])[.!?]\s|(?<=[^\s:])[ \t]*\n")
NO_EFFECT = re.compile(r"(no|none|nothing)\b", re.IGNORECASE)
CUT_OUT_BACKDROP = re.compile(r",? (on|against|in front of|with) an? (\w+ )?white back\w+")


class Question(NamedTuple):
    field: str
    text: str
    opening: str


OBJECT = Question(
    "object",
    "Who or what is cut out here? Answer in a few words, and ignore the white around it.",
    "The subject is",
)
EFFECTS = Question(
    "effects",
    "The first picture shows {object} alone, and the others show its scene. If it were removed, "
    "which of its visible effects on the scene would have to go too? Answer in a few words.",
    "In the scene, it casts or leaves",
)
BACKGROUND = Question(
    "background",
    "Describe the place in one short sentence. Ignore the blurred patch.",
    "The place is",
)


class UnreadableAnswerError(GenEraserError):
    """The fault of one answer: the model may well manage the next clip."""


def describe(ask: Ask, glimpses: Sequence[tuple[Image, Mask]]) -> BipartiteText:
    """`glimpses` are a few frames that hold the object, each with its mask."""
    scenes, cut_outs, backgrounds = zip(*(pictures_of(*each) for each in glimpses), strict=True)
    target = CUT_OUT_BACKDROP.sub("", _answer(ask, OBJECT, cut_outs))
    effects = _answer(ask, EFFECTS, [cut_outs[len(cut_outs) // 2], *scenes], object=target)
    background = _answer(ask, BACKGROUND, backgrounds)
    return BipartiteText(target, "" if NO_EFFECT.match(effects) else effects, background)


def _answer(ask: Ask, question: Question, pictures: Sequence[Image], **known: str) -> str:
    """The rest of the sentence that the opening began."""
    answer = ask(pictures, question.text.format(**known), question.opening)
    sentence, *after = SENTENCE_END.split(answer, maxsplit=1)
    phrase = " ".join(sentence.replace("*", "").split()).strip(" .:-")
    if not after or not any(map(str.isalpha, phrase)):
        raise UnreadableAnswerError(
            f"The vision-language model gave no finished sentence for the {question.field}. "
            f"It wrote: {(question.opening + answer).strip()!r}. Try another model or number of "
            "frames, or write the text yourself."
        )
    return phrase
