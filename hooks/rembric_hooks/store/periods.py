"""Dates as index terms, so that "last week" or "in May" is searched for like a word."""

import re
from contextlib import suppress
from datetime import date, timedelta

MARK = "§"  # never part of a word, yet a letter to the index
_MONTH = "january|february|march|april|may|june|july|august|september|october|november|december"
MONTHS = _MONTH.split("|")
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
UNIT_DAYS = {"day": 1, "week": 7, "month": 30}
COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "few": 3}
_COUNT = "|".join(COUNTS)
# Every period holds one of these, and looking for them is ten times as quick as the pattern.
SIGNS = ("20", "day", "week", "month", "year", "night", "morning", *MONTHS)
PERIOD = re.compile(
    rf"""\b(?:(?P<iso>\d{{4}}-\d\d-\d\d)
    |(?:(?P<day_first>\d\d?)(?:st|nd|rd|th)?\ (?:of\ )?|(?P<within>in|during|last|of)\ )?
        (?P<month>{_MONTH})(?:\ (?P<day>\d\d?)(?:st|nd|rd|th)?)?(?:,?\ (?P<year>\d{{4}}))?
    |(?P<count>\d\d?|{_COUNT})\ (?P<unit>day|week|month)s?\ ago
    |(?P<which>last|this|past)\ (?P<span>week|month|year)
    |(?:last|on)\ (?P<weekday>{"|".join(WEEKDAYS)})
    |in\ (?P<whole_year>20\d\d)
    |(?P<near>yesterday|last\ night|today|this\ morning))\b""",
    re.VERBOSE,
)


def date_terms(at: float) -> list[str]:
    day = date.fromtimestamp(at)
    return [_day(day), _month(day.year, day.month)]


def find_period(text: str, today: date) -> tuple[str, tuple[str, ...]]:
    """The first words of a lower-case text that name a period, and the terms of its days or months."""
    if not any(map(text.__contains__, SIGNS)):
        return "", ()
    for match in PERIOD.finditer(text):
        with suppress(ValueError, OverflowError):  # 31 February
            if found := _named(match, today) if match["month"] else _relative(match, today):
                return match[0], tuple(found)
    return "", ()


def _named(match: re.Match[str], today: date) -> list[str]:
    month = MONTHS.index(match["month"]) + 1
    years = [int(match["year"])] if match["year"] else range(today.year - 5, today.year + 1)
    if day := match["day"] or match["day_first"]:
        return [term for year in years for term in _days(date(year, month, int(day)), -1, 1)]
    # On its own, "may" or "march" is a verb.
    return [_month(year, month) for year in years] if match["year"] or match["within"] else []


def _relative(match: re.Match[str], today: date) -> list[str]:
    if match["iso"]:
        return [_day(date.fromisoformat(match["iso"]))]
    if match["unit"]:
        unit = UNIT_DAYS[match["unit"]]
        middle = -unit * (COUNTS.get(match["count"]) or int(match["count"]))
        return _days(today, middle - unit // 2 - 1, middle + unit // 2 + 1)
    if match["weekday"]:
        back = (today.weekday() - WEEKDAYS.index(match["weekday"])) % 7 or 7
        return _days(today, -back, -back)
    if match["near"]:
        back = match["near"] in ("yesterday", "last night")
        return _days(today, -back, -back)
    earlier = match["which"] not in (None, "this")
    if match["span"] == "week":
        # People say "last week" of the past seven days as well as of the calendar's.
        return _days(today, -today.weekday() - 7, -1) if earlier else _days(today, -today.weekday(), 0)
    if match["span"] == "month":
        day = today.replace(day=1) - timedelta(earlier)
        return [_month(day.year, day.month)]
    return [_month(int(match["whole_year"] or today.year - earlier), month) for month in range(1, 13)]


def _days(origin: date, first: int, last: int) -> list[str]:
    return [_day(origin + timedelta(offset)) for offset in range(first, last + 1)]


def _day(day: date) -> str:
    return f"{_month(day.year, day.month)}{day.day:02}"


def _month(year: int, month: int) -> str:
    return f"{MARK}{year}{month:02}"
