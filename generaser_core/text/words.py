"""Text for a model too small for umt5: one token for each word that it knows."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor

from .bipartite import split_prompt

TOKENS = 12


def embed_words(prompt: str, vocabulary: Sequence[str]) -> Tensor:
    """One-hot tokens, [1, TOKENS, 2 * len(vocabulary)], padded with zeros as Wan's text is.

    The DiT's first text layer thereby is the learnt word embedding. Each entry of the vocabulary
    lists synonyms, and has one slot for each part of the prompt: a person to erase is not a person
    who stays.
    """
    meaning = {word: index for index, entry in enumerate(vocabulary) for word in entry.split()}
    slots = [
        part * len(vocabulary) + meaning[form]
        for part, text in enumerate(split_prompt(prompt))
        for word in re.findall(r"\w+", text.casefold())
        for form in (word, word.removesuffix("s"))
        if form in meaning
    ]
    tokens = torch.zeros(1, TOKENS, 2 * len(vocabulary))
    for position, slot in enumerate(list(dict.fromkeys(slots))[:TOKENS]):
        tokens[0, position, slot] = 1
    return tokens
