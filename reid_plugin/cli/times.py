"""Reads times as people type them, and shows them again."""

import re
import warnings
from contextlib import suppress
from datetime import datetime, time, timedelta
from functools import partial
from itertools import product

from dateutil import parser
from dateutil.relativedelta import relativedelta

from reid_plugin.config import MAX_OFFSET_S, moment_or_offset

UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
AMOUNT = re.compile(
    r"(?P<number>\d+(\.\d+)?|an? )\s*(?P<unit>[smhdw]|(sec|second|min|minute|hr|hour|day|week)s?)(?P<ago> ago)?"
)
ONLY_CLOCK = re.compile(r"([^A-Z]|[AP]\.?M|UTC|GMT|[HZ])+")
DAYS_BACK = {"today": 0, "yesterday": 1}
EXAMPLES = "Write it as '2025-03-31 10:30', '31 March 10:30', 'yesterday 2pm' or '2 hours ago', or give seconds"


def read_time(text: str, now: datetime, *, is_end: bool = False) -> float:
    """Unix time, or a small number of seconds as it is. A day stands for its start, or with `is_end` for its end.

    Raises:
        ValueError: It is no time, or could be two. The message goes on from the text.
    """
    text = " ".join(text.lower().split())
    if text == "now":
        return now.timestamp()
    if amount := AMOUNT.fullmatch(text):
        seconds = (1 if amount["number"][0] == "a" else float(amount["number"])) * UNITS_S[amount["unit"][0]]
        if amount["ago"]:
            return now.timestamp() - seconds
        if not amount["unit"].startswith("s"):
            raise ValueError(f"is a length of time. Write '{text} ago', or give a date")
        text = str(seconds)
    if not re.fullmatch(r"-?\d+(\.\d*)?", text):
        text = _moment(text, now, is_end).isoformat()
    read = moment_or_offset(text)
    assert read is not None
    return read.timestamp() if isinstance(read, datetime) else read


def shown_time(time_s: float) -> str:
    if time_s <= MAX_OFFSET_S:
        return f"{time_s:.1f} s"
    return f"{datetime.fromtimestamp(time_s).astimezone():%Y-%m-%d %H:%M:%S %z}"


def _moment(text: str, now: datetime, is_end: bool) -> datetime:
    today = datetime.combine(now, time.min)
    for name, days in DAYS_BACK.items():
        text = text.replace(name, f"{today - timedelta(days):%Y-%m-%d}")
    text = re.sub(r"(UTC|GMT)(?=[+-])", "", text.upper())  # As POSIX does, dateutil takes GMT+2 for two hours behind.
    orders = [(False, True)] if re.search(r"\d{4}[-/.]\d|\d{8}", text) else product((False, True), repeat=2)
    parsers = [partial(_parsed, text, day_first=day, year_first=year) for day, year in orders]
    readings = {moment: parse for parse in parsers if (moment := parse(today))}
    if not readings:
        raise ValueError(f"is not a time. {EXAMPLES}. A zone is UTC or a number, such as +02:00")
    moment, *others = sorted(each for each in readings if each.year <= today.year) or sorted(readings)
    if others:
        raise ValueError(f"could be {' or '.join(f'{each:%Y-%m-%d}' for each in (moment, *others))}. Write it that way")
    # What the text leaves out shows in what another default changes.
    other = readings[moment](datetime(today.year - 4, today.month, 1 if today.day > 14 else 28, 1)) or moment
    has_year, has_day, has_clock = other.year == moment.year, other.day == moment.day, other.hour == moment.hour
    if not has_day and not (has_clock and ONLY_CLOCK.fullmatch(text)):
        raise ValueError(f"has no day of the month. {EXAMPLES}")
    if not has_year and moment.date() > today.date():
        moment -= relativedelta(years=1)
    return datetime.combine(moment, time.max) if is_end and not has_clock else moment


def _parsed(text: str, default: datetime, *, day_first: bool, year_first: bool) -> datetime | None:
    with warnings.catch_warnings(action="error"), suppress(ArithmeticError, ValueError, parser.UnknownTimezoneWarning):
        moment = parser.parse(text, default=default, dayfirst=day_first, yearfirst=year_first)
        moment.utcoffset()  # Only this refuses a zone such as +25:00.
        return moment
    return None
