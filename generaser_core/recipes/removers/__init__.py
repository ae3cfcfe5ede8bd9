"""Other teams' removers, run from the files that they publish. docs/models.md compares them."""

from .base import Remover
from .effect_erase import EffectErase
from .minimax import MiniMax
from .rose import Rose
from .svor import Svor

__all__ = ["REMOVERS", "Remover"]

REMOVERS: tuple[type[Remover], ...] = (Svor, Rose, EffectErase, MiniMax)
