"""Hides an answer's naming of itself or its maker, in a whole text or as it streams."""

from arena.core.output import MASK
from arena.voting.masking.masker import Masker, MaskStream

__all__ = ["MASK", "MaskStream", "Masker"]
