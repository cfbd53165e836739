"""Text as comparable words, in any script."""

import re
import unicodedata

CLAUSE_START = "^"

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han: each character is a word
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are not \w
_CLAUSE_ENDS = ".,;:!?\n¿¡。、،؟।"

# Left to `re` to compile on first use, which takes longer than the rest of the import.
_WORD = rf"[{_UNSPACED}{_CLAUSE_ENDS}]|(?:[^\W{_UNSPACED}]|[{_INDIC}])+(?:\+\+|#|\*(?= |$))?"
_OPTIONAL_MARKS = "[\u0300-\u036f\u0640\u064b-\u065f\u093c\u200c\u200d]"
_ARABIC_ARTICLE = r"\b(?:[وفبك]?ال|لل)(?=\w{2})"
_UNSPACED_RUN = f"[{_UNSPACED}]+"


def fold(text: str) -> str:
    """Without what people vary or leave out: case, width, accents, Arabic vowels and the Arabic article."""
    if text.isascii():
        return text.lower()
    bare = re.sub(_OPTIONAL_MARKS, "", unicodedata.normalize("NFKD", text).casefold())
    return re.sub(_ARABIC_ARTICLE, "", unicodedata.normalize("NFC", bare))


def split_words(folded: str) -> list[str]:
    """The words, with CLAUSE_START in place of punctuation."""
    return [CLAUSE_START if word in _CLAUSE_ENDS else word for word in re.findall(_WORD, folded)]


def length_in_words(text: str) -> int:
    """About as many as the same thing takes in English, where two unspaced characters make one word."""
    spaced = re.sub(_UNSPACED_RUN, "", text)
    return len(spaced.split()) + (len(text) - len(spaced)) // 2
