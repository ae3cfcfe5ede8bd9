"""Text for a model too small for umt5: one token for each word that it knows."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor

from .bipartite import split_prompt

TOKENS = 12


def meanings(text: str, vocabulary: Sequence[str]) -> list[int]:
    """The entries of the vocabulary that the text uses, in order and once each."""
    entry_of = {word: index for index, entry in enumerate(vocabulary) for word in entry.split()}
    words = re.findall(r"\w+", text.casefold())
    forms = (form for word in words for form in (word, word.removesuffix("s")))
    return list(dict.fromkeys(entry_of[form] for form in forms if form in entry_of))


def embed_words(prompt: str, vocabulary: Sequence[str]) -> Tensor:
    """One-hot tokens, [1, TOKENS, 2 * len(vocabulary)], padded with zeros as Wan's text is.

    The DiT's first text layer thereby is the learnt word embedding. Each entry of the vocabulary
    lists synonyms, and has one slot for each part of the prompt: a person to erase is not a person
    who stays.
    """
    slots = [
        part * len(vocabulary) + index
        for part, text in enumerate(split_prompt(prompt))
        for index in meanings(text, vocabulary)
    ]
    tokens = torch.zeros(1, TOKENS, 2 * len(vocabulary))
    for position, slot in enumerate(slots[:TOKENS]):
        tokens[0, position, slot] = 1
    return tokens
