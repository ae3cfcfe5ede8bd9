"""The two-part prompt of section 3.1."""

from dataclasses import dataclass

ERASE = "Erase:"
WITH = ", together with "
AFTERWARDS = "Scene afterwards:"


@dataclass(frozen=True)
class BipartiteText:
    """What to erase and what the scene then shows. Any field may be empty."""

    object: str = ""
    effects: str = ""
    background: str = ""

    @property
    def prompt(self) -> str:
        """Both parts as one text. With nothing to say it is the paper's empty text."""
        target, effects, background = (
            " ".join(field.split()).rstrip(".")
            for field in (self.object, self.effects, self.background)
        )
        if effects:
            target = f"{target or 'the object'}{WITH}{effects}"
        parts = ((ERASE, target), (AFTERWARDS, background))
        return " ".join(f"{label} {text}." for label, text in parts if text)


def split_prompt(prompt: str) -> tuple[str, str]:
    """The two parts of a prompt. Free text counts as the first."""
    erase, _, afterwards = prompt.partition(AFTERWARDS)
    return erase, afterwards
