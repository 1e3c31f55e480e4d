"""The ways in which people write dates and times, and the strptime format of each."""

import re
from dataclasses import dataclass

from starlode.etl.reading.months import ENGLISH, month_of

_WEEKDAY = "(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}),? "
_WORD = r"[^\W\d_]{3,12}"
_MONTH = rf"(?P<name>{_WORD})\.?"
_DAY = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th|er|º)?"
_YEAR = "(?P<year>[0-9]{4}|[0-9]{2})"
_TIME = (
    "(?:(?:t|,? +| at )(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    "(?::(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]{1,9}))?)?"
    r"(?:\s?(?P<half>[ap]m))?(?: ?(?P<zone>z|utc|gmt|[-+][0-9]{2}(?::?[0-9]{2})?))?)?"
)
_DATES = (
    "(?P<year>[0-9]{4})(?P<gap>[-/.])(?P<month>[0-9]{1,2})(?P=gap)(?P<day>[0-9]{1,2})",
    r"(?![0-9]\.[0-9]+\.[0-9]{2}$)"  # 1.2.10 is a version
    f"(?P<first>[0-9]{{1,2}})(?P<gap>[-/.]|\\. )(?P<other>[0-9]{{1,2}})(?P=gap){_YEAR}",
    f"{_DAY}(?:[-/ ]|\\. ?| de )?{_MONTH}(?:[-/ ]|, | de )?{_YEAR}(?: г\\.)?",
    f"{_MONTH}[-/ ] ?{_DAY}(?:[-/ ]|, ?){_YEAR}",
    f"(?P<year>[0-9]{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
    "(?P<year>[0-9]{4})[年년] ?(?P<month>[0-9]{1,2})[月월] ?(?P<day>[0-9]{1,2})[日일]",
)
_FORMS = [f"(?:{_WEEKDAY})?{date}{_TIME}" for date in _DATES]

ISO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
ISO_TIMESTAMP = ISO_DATE + r"(?:[ T][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,9})?)?)?"

_DIRECTIVES = {"month": "%m", "day": "%d", "minute": "%M", "second": "%S", "fraction": "%n", "half": "%p"}
_WORDS = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "m": "%m", "dd": "%d", "d": "%d"}


@dataclass(frozen=True)
class Spelling:
    pattern: str  # of the text in lower case; strptime alone would read the year 19 as 19 AD
    day_first: str  # the format if the day comes first
    month_first: str  # the same, unless day and month are both numbers before the year
    has_zone: bool
    month: tuple[str, str] | None = None  # its name as written, and the English that the formats read

    @property
    def has_order(self) -> bool:
        return self.day_first != self.month_first


def looks_like_date(value: str) -> bool:
    if re.fullmatch(ISO_TIMESTAMP, value):
        return True
    text = value.lower()
    if len(text) > 60 or not re.search("[0-9]{2}", text):
        return False
    is_numeric = re.match("[0-9]{1,4}[-/.年년] ?[0-9]{1,2}[-/.月월]", text)
    found = _match(text) if is_numeric or any(map(month_of, re.findall(_WORD, text))) else None
    if found is None:
        return False
    parts = found.groupdict()
    return all(0 < int(parts[name]) <= 31 for name in ("first", "other", "day", "month") if name in parts)


def spelling_of(shape: str) -> Spelling | None:
    """How to read the dates that, in lower case and with a 9 for every digit, are `shape`."""
    found = _match(shape)
    if found is None:
        return None
    parts = {name: text for name, text in found.groupdict().items() if text and name != "gap"}
    pattern, template, position = "", "", 0
    for name in sorted(parts, key=found.start):
        between = shape[position : found.start(name)]
        directive, matches = _directive(name, parts)
        pattern += _escape(between) + matches
        template += between + directive
        position = found.end(name)
    template += shape[position:]
    return Spelling(
        pattern + _escape(shape[position:]),
        template.format(first="%d", other="%m"),
        template.format(first="%m", other="%d"),
        has_zone="zone" in parts,
        month=(parts["name"], english) if (english := _in_english(parts.get("name", ""))) else None,
    )


def strptime_format(setting: str) -> str:
    """A `date_format`, which may be written as a spreadsheet shows it (dd/mm/yyyy)."""
    if "%" in setting:
        return setting
    date = re.split(r"[ T]+h", setting, flags=re.IGNORECASE)[0]  # times are understood without help
    return re.sub("y+|m+|d+", lambda word: _WORDS.get(word[0], word[0]), date.lower())


def _match(text: str) -> re.Match[str] | None:
    matches = filter(None, (re.fullmatch(form, text) for form in _FORMS))
    return next(
        (found for found in matches if "name" not in found.re.groupindex or month_of(found["name"])), None
    )


def _in_english(name: str) -> str | None:
    """Three letters for a month whose `name` strptime does not know."""
    month = month_of(name)
    return month[:3] if month and name not in (month, month[:3]) else None


def _directive(name: str, parts: dict[str, str]) -> tuple[str, str]:
    """The directive for one part of a date, and the pattern of what it reads."""
    text = parts[name]
    match name:
        case "year":
            return "%Y" if len(text) == 4 else "%y", f"[0-9]{{{len(text)}}}"
        case "name" if _in_english(text):
            return "%b", text
        case "name":
            short = len(text) == 3
            return "%b" if short else "%B", f"(?:{'|'.join(m[:3] if short else m for m in ENGLISH)})"
        case "weekday" if text in ("tues", "thur", "thurs"):
            return "%a" + text[3:], text
        case "weekday":
            return ("%a", "[a-z]{3}") if len(text) == 3 else ("%A", "[a-z]{4,9}")
        case "hour":
            return "%I" if "half" in parts else "%H", "[0-9]{1,2}"
        case "first" | "other":
            return f"{{{name}}}", "[0-9]{1,2}"
        case "zone":
            return (text, text) if text.isalpha() else ("%z", "[-+][0-9:]+")
    return _DIRECTIVES[name], "[ap]m" if name == "half" else "[0-9]+"


def _escape(text: str) -> str:
    return text.replace(".", r"\.")
