"""The check `number`, which reads numbers as people, spreadsheets and LaTeX write them."""

import unicodedata
from collections import deque
from fractions import Fraction
from typing import Any, NamedTuple

import regex

from arena.checks.findings import Finding, Terms, UnreadableError
from arena.checks.json_values import as_text
from arena.checks.wording import UNSPACED
from arena.core import Output
from arena.words import excerpt

_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12, "k": 3, "m": 6, "b": 9, "bn": 9}
_SCALES |= {"万": 4, "億": 8, "亿": 8}
_TAIL = 200  # characters, in which the last number is looked for first
_LONGEST = 100  # characters of one number
_LONGEST_SIGN = 20  # characters before its first digit, as in "negative USD 5"

_BEFORE_UNICODE = [(r"[⁺⁻]?[⁰¹²³⁴-⁹]+", r"^\g<0>"), (r"(?<=\d)[¼-¾⅐-⅞]", r" \g<0>")]
_MARKUP = [
    (r"\{,\}|,\\!", ","),
    (r"\\!|\\(?=[$%])|\\(?:left|right|displaystyle)\b", ""),
    (r"\\[,;: ]", " "),
    (r"\^\{?\\circ\}?", "°"),
    (r"\\(?:times|cdot)", "×"),
    (r"\\pi\b", "π"),
    (r"\\sqrt", "√"),
    (r"\\(?:text\w{0,2}|math\w{2}|mbox)\{([^{}]*+)\}", r"\1"),
    (r"\^[{(]([-+]?\d++)[})]", r"^\1"),
    (r"(?<=\d)(?=\\[dt]?frac)", " "),
    (r"\\[dt]?frac(?|\{(-?[\d.,]++)\}|(\d))(?|\{(-?[\d.,]++)\}|(\d))", r"\1/\2"),
    (r"\}\{", "}/{"),
]
_REWRITES = [[(regex.compile(old), new) for old, new in its] for its in (_BEFORE_UNICODE, _MARKUP)]
_DIGIT, _LAST_DIGIT = regex.compile(r"\d"), regex.compile(r"(?r)\p{N}")
_SIGNS = str.maketrans("−–‑‐⁄’٫٬", "----/'.,")

_DIGITS = r"(?:\d{1,3}(?: \d{3}(?!\d))++(?:[.,]\d++)?|\d++(?:[.,']\d++)*+|(?<![\w.])\.\d++)"
_CURRENCY = r"(?:\p{Sc}|\b(?:USD|EUR|GBP|JPY|CNY|INR|CHF|Rs\.?))"
_LETTER = rf"[^\W{UNSPACED}]"
_NUMBER = regex.compile(
    # Digits in a name, and the power of a unit, are passed over.
    rf"(?:(?<!\d)\^[-+]?\d++|(?<={_LETTER})(?<!{_CURRENCY}|\d[x_]?)\d++)(*SKIP)(*FAIL)"
    r"|(?P<other>\d{4}-\d\d-\d\d|(?:√|/)[{(]?\d[\d.]*+)"
    # A dash is a minus only where it cannot be a hyphen or a subtraction, as in "3-5".
    rf"|(?P<minus>(?<!{_LETTER}|[)%°-])-|(?<=[={{] ?)- |\b[Nn]egative )?"
    rf"(?:(?P<currency>{_CURRENCY}) ?(?P<minus>-)?)?"
    rf"(?:(?P<whole>\d++) (?=\d++/\d))?(?P<digits>{_DIGITS})(?: ?/ ?(?P<divisor>-?{_DIGITS}))?"
    r"(?:(?:[eE]| ?[×x*·] ?10\^)(?P<exponent>[-+]?\d++)|\^(?P<power>[-+]?\d++))?"
    r"(?P<other>(?:[:/]\d++)++| ?π)?"
    r"(?: ?(?P<percent>%|per ?cent\b)| ?(?P<scale>(?i:thousand|[mb]illion|trillion)\b|[万億亿])"
    r"|(?P<scale>(?(currency)(?i:bn|[kmb])|k))\b)?"
)
# The ways to group digits. Each has the whole part, and then the decimals.
_GROUPINGS = [
    regex.compile(pattern)
    for pattern in (
        r"(\d*)(?:\.(\d+))?",
        r"([^\D0]\d{0,2}(?:,\d{3})+|\d\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?",
        r"(\d{1,3}(?:[ ']\d{3})+)(?:[.,](\d+))?",
        r"(\d+|\d{1,3}(?:\.\d{3})+)(?:,(\d+))?",
    )
]
_MARKED = regex.compile(r"(?r)####|\\boxed|(?i:\banswer(?: is\b:?|\**:))|(?m:^A:)")
_OPENING = regex.compile(r"(?:[\s$*{≈~+]|\\[(\[]|\p{L}\w{0,9} ?=)*+")
_UNIT = regex.compile(
    r"[\s$*}]*+(?P<unit>(?:[\p{L}\p{Sc}°][\p{L}/]*+(?:\^-?\d)?[ /]?){0,3}+)(?:[\s$*}.。]|\\[)\]])*+"
)
_ACCOUNTING = regex.compile(r"\((\p{Sc} ?[\d,.]+|[\d,]+\.\d\d)\)")


class Number(NamedTuple):
    written: str
    value: Fraction | None  # None for what only looks like a number, such as a time or a date
    is_percent: bool = False
    unit: str = ""

    def equals(self, other: "Number") -> bool:
        """A percentage such as 25% is both 25 and 0.25."""
        if self.value is None or other.value is None:
            return False
        shares = [
            number.value / (100 if number.is_percent else 1) for number in (self, other) if number.value
        ]
        return self.value == other.value or (len(shares) == 2 and shares[0] == shares[1])


def last_number(text: str) -> Number | None:
    """The last number in a text. It is looked for near the last digit first, since answers can be long."""
    if (digit := _LAST_DIGIT.search(text)) is None:
        return None
    text = text[: digit.end() + _TAIL // 4]
    for part in (text[-_TAIL:], text):
        unmarked = _unmarked(part)
        first = _DIGIT.search(unmarked)
        start = max(first.start() - _LONGEST_SIGN, 0) if first else 0
        for found in deque(_NUMBER.finditer(unmarked, start), 1):
            if len(part) == len(text) or found.start() > _TAIL / 4:
                return _number(found)
    return None


def sole_number(text: str) -> Number | None:
    """The number that a text is, perhaps with a unit. None if it is anything else."""
    if len(text) > _LONGEST:
        return None
    text = _unmarked(text)
    opening = _OPENING.match(text)
    found = _NUMBER.search(text)
    if not (found and opening and found.start() <= opening.end()):
        return None
    rest, number = _UNIT.fullmatch(text, found.end()), _number(found)
    return number._replace(unit=rest["unit"].strip()) if rest and number.value is not None else None


def stated_number(text: str) -> Number | None:
    """The number that a text is, or that it ends on after a mark such as `####`, `\\boxed` or "Answer:"."""
    marked = _MARKED.search(text)
    return sole_number(text[marked.end() :] if marked else text)


def both_state_a_number(one: str, other: str) -> bool:
    return bool(stated_number(one) and stated_number(other))


def read_number(value: Any, _: Terms) -> Number:
    """Another contestant's output is read as an answer is. Any other value must be one number."""
    number = last_number(value.text) if isinstance(value, Output) else stated_number(as_text(value))
    if number is None or number.value is None:
        raise UnreadableError("one number", value)
    return number


def ends_on(output: Output, wanted: Number, _: Terms) -> Finding:
    if (found := last_number(output.text)) is None:
        return Finding(False, f"it holds no number, and should end on {wanted.written}")
    holds = found.equals(wanted)
    instead = "" if holds else f", and should be {wanted.written}"
    return Finding(holds, f"its last number is {excerpt(found.written, 40)}{instead}")


def _unmarked(text: str) -> str:
    """The text with plain digits and signs, in place of LaTeX's and Unicode's."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _rewritten(text, _REWRITES[0])).translate(_SIGNS)
    if "\\" in text or "{" in text or "^" in text:
        text = _rewritten(text, _REWRITES[1])
    owed = _ACCOUNTING.fullmatch(text := text.strip())
    return f"-{owed[1]}" if owed else text


def _rewritten(text: str, rewrites: list[tuple[regex.Pattern[str], str]]) -> str:
    for old, new in rewrites:
        text = old.sub(new, text)
    return text


def _number(found: regex.Match[str]) -> Number:
    return Number(found[0], _value(found), bool(found["percent"]))


def _value(found: regex.Match[str]) -> Fraction | None:
    if found["other"] or len(found[0]) > _LONGEST:
        return None
    digits, divisor = _decimal(found["digits"]), _decimal(found["divisor"] or "1")
    exponent, power = int(found["exponent"] or 0), int(found["power"] or 1)
    if digits is None or not divisor or max(abs(exponent), abs(power)) > 999 or (power < 0 and not digits):
        return None
    exponent += _SCALES.get((found["scale"] or "").lower(), 0)
    size = digits / divisor**power if found["divisor"] else digits**power
    return (int(found["whole"] or 0) + size) * Fraction(10) ** exponent * (-1 if found["minus"] else 1)


def _decimal(written: str) -> Fraction | None:
    for grouping in _GROUPINGS:
        if parts := grouping.fullmatch(written.removeprefix("-")):
            decimals = parts[2] or ""
            size = Fraction(int("".join(filter(str.isdigit, parts[1])) + decimals), 10 ** len(decimals))
            return -size if written.startswith("-") else size
    return None
