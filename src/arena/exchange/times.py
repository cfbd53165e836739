"""Reads a column of times, however a program or a spreadsheet spelt them. One with no zone is UTC."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from arena.errors import InvalidInputError

_NUMBER = re.compile(r"\d{5,13}(?:[.,]\d+)?")
_DATE_AND_CLOCK = re.compile(
    r"(?P<date>.{6,40}?)(?:,?[ T](?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[AP]M)?)?"
    r" ?(?:UTC|GMT)?(?P<zone>Z|(?<=[\dM ])[+-]\d\d:?\d\d)??"
)
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_PLAIN = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%a %d %b %Y")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_YEARS = range(1971, 2200)


def read_times(lines: Mapping[str, int]) -> dict[str, datetime]:
    """`lines` gives each spelling's first line. Whether the day or the month is first holds for all."""
    times: dict[str, datetime] = {}
    by_day: dict[str, datetime | None] = {}
    by_month: dict[str, datetime | None] = {}
    for text, line in lines.items():
        if time := _within_reason(_exact, text):
            times[text] = time
            continue
        by_day[text] = _within_reason(_spelt, text, _DAY_FIRST + _PLAIN)
        by_month[text] = _within_reason(_spelt, text, _MONTH_FIRST + _PLAIN)
        if not by_day[text] and not by_month[text]:
            raise InvalidInputError(
                f'Line {line}: "{text[:40]}" is not a time. Write it as 2026-03-14 09:30.'
            )
    whole = [reading for reading in (by_day, by_month) if all(reading.values())]
    # Dates with full stops are written day first everywhere.
    doubtful = [text for text in by_day if by_day[text] != by_month[text] and not re.match(r"\d+\.", text)]
    if not whole or (len(whole) == 2 and doubtful):
        text = next(iter(doubtful or by_day))
        raise InvalidInputError(
            f'Line {lines[text]}: in "{text}" it is not clear whether the day or the month comes first. '
            "Write dates as 2026-03-14."
        )
    return times | {text: time for text, time in whole[0].items() if time}


def _within_reason(read: Callable[..., datetime | None], *arguments: object) -> datetime | None:
    try:
        time = read(*arguments)
    except (ValueError, OverflowError):
        return None
    if time is None or time.year not in _YEARS:
        return None
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _exact(text: str) -> datetime:
    if not _NUMBER.fullmatch(text) or (len(text) == 8 and text.isdecimal()):
        return datetime.fromisoformat(text)
    number = float(text.replace(",", "."))
    if number < 100_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)


def _spelt(text: str, formats: tuple[str, ...]) -> datetime | None:
    parts = _DATE_AND_CLOCK.fullmatch(" ".join(text.upper().split()))
    if parts is None:
        return None
    hour, _, rest = (parts["clock"] or "0:00").partition(":")
    hours = int(hour) % 12 + 12 * (parts["half"] == "PM") if parts["half"] else int(hour)
    words = " ".join(re.findall(r"\w+", parts["date"]))
    for spelling in formats:
        with suppress(ValueError):
            day = datetime.strptime(words, spelling).date()  # noqa: DTZ007 - only the date is taken
            return datetime.fromisoformat(f"{day}T{hours:02}:{rest}{parts['zone'] or ''}")
    return None
