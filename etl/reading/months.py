"""The names of the months, in lower case."""

import functools
from collections import defaultdict

_LANGUAGES = {
    "English": "january february march april may june july august september october november december",
    "Danish": "januar februar marts april maj juni juli august september oktober november december",
    "Dutch": "januari februari maart april mei juni juli augustus september oktober november december",
    "French": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "German": "januar februar märz april mai juni juli august september oktober november dezember",
    "Italian": (
        "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre"
    ),
    "Norwegian": "januar februar mars april mai juni juli august september oktober november desember",
    "Polish": (
        "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia"
    ),
    "Portuguese": "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "Russian": "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
    "Spanish": "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "Swedish": "januari februari mars april maj juni juli augusti september oktober november december",
}
_IRREGULAR = {
    **dict.fromkeys(("mrz", "mrt"), "march"),
    "jänner": "january",
    "jän": "january",
    "май": "may",
    "fevrier": "february",
    "aout": "august",
    "decembre": "december",  # capitals often lose their accents
}

ENGLISH = _LANGUAGES["English"].split()


def month_of(name: str) -> str | None:
    """The English for a name, or for its first three letters or more if they fit one month alone."""
    return _months().get(name)


def is_polish(name: str) -> bool:
    return any(month.startswith(name) for month in _LANGUAGES["Polish"].split())


def may_be_croatian(name: str) -> bool:
    """Whether a Polish name is also that of the month before, in a language that is not read."""
    return any(month.startswith(name) for month in ("lipnja", "listopada"))


@functools.cache
def _months() -> dict[str, str]:
    meanings = defaultdict(set)
    for names in _LANGUAGES.values():
        for name, month in zip(names.split(), ENGLISH, strict=True):
            for length in range(3, len(name) + 1):
                meanings[name[:length]].add(month)
    return {start: months.pop() for start, months in meanings.items() if len(months) == 1} | _IRREGULAR
