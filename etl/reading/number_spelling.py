"""The ways in which people write numbers. The patterns mean the same to Python and to DuckDB."""

import re

from starlode.warehouse.quoting import literal

MARKS = (".", ",")
PLAIN = r"-?[0-9]+(?:\.[0-9]+)?"
EITHER = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"  # a plain number whose point could also set off thousands

_GAP = "[ \u00a0\u202f]"
_SYMBOL = r"[A-Z]{0,2}\$|[€£¥￥₹₩₽₺₪₫฿₱₦₴]"
_CODE = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|kr|zł|Kč|円|元|원"
CURRENCY = f"{_SYMBOL}|{_CODE}"
_WORDS = frozenset([*_CODE.split("|"), "e", "E"])
SCIENTIFIC = "[0-9][eE][-+]?[0-9]+$"


def _pattern(mark: str) -> str:
    point, group = re.escape(mark), "," if mark == "." else r"\."
    separators = (group, "['’]", _GAP)
    whole = "|".join(f"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+" for separator in separators)
    if mark == ".":
        whole += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # lakhs and crores
    digits = f"(?:(?:{whole}|[0-9]+)(?:{point}[0-9]+)?|{point}[0-9]+)"
    gap = f"{_GAP}*"
    before = f"(?:(?:{_SYMBOL}){gap}|(?:{_CODE}){_GAP}+)"  # EUR100 is more likely a product
    after = f"{gap}(?:{CURRENCY}|%)"
    amount = f"(?:{before}{digits}|{digits}(?:{after})?)"
    return "|".join(
        (
            f"(?:[-+−–]{gap})?{amount}",
            f"{amount}-",
            rf"\({gap}{amount}{gap}\)",
            rf"{before}(?:[-−–]{gap}{digits}|\({digits}\))",
            rf"\({digits}\){after}",
            f"{before}-|-{gap}(?:{CURRENCY})",  # the accountants' zero
            f"[-+]?[0-9]+(?:{point}[0-9]+[eE][-+]?|[eE][-+])[0-9]{{1,3}}",  # 12E3 is more likely a code
        )
    )


PATTERNS = {mark: _pattern(mark) for mark in MARKS}


def marks_of(value: str) -> list[str]:
    """The decimal marks under which `value` is a number: both for 12 and 1.234, neither for text."""
    if re.fullmatch(PLAIN, value):
        return list(MARKS) if "." not in value or re.fullmatch(EITHER, value) else ["."]
    # The patterns take 20 ms to compile, which these tests spare a clean file.
    words = re.findall(r"[^\W\d]+", value.rpartition("$")[2])
    if not _WORDS.issuperset(words) or not re.search("[-0-9]", value) or re.search("[0-9][-/:][0-9]", value):
        return []
    return [mark for mark in MARKS if re.fullmatch(PATTERNS[mark], value)]


def is_number(sql: str, mark: str) -> str:
    return f"regexp_full_match({sql}, {literal(PATTERNS[mark])})"


def canonical(sql: str, mark: str) -> str:
    """The number in the text `sql` as DuckDB reads it exactly (-1234.5, 12e-2), or NULL if it is none."""
    sign = f"CASE WHEN regexp_matches({sql}, '^[^0-9]*[-−–(]|-$') THEN '-' ELSE '' END"
    digits = f"replace(regexp_replace({sql}, '[^0-9{mark}]', '', 'g'), ',', '.')"
    percent = f"CASE WHEN contains({sql}, '%') THEN 'e-2' ELSE '' END"
    return (
        f"CASE WHEN regexp_full_match({sql}, '-?[0-9]+(?:[{mark}][0-9]+)?') THEN replace({sql}, ',', '.')"
        f" WHEN NOT {is_number(sql, mark)} THEN NULL"
        f" WHEN regexp_matches({sql}, '{SCIENTIFIC}') THEN lower(replace({sql}, ',', '.'))"
        f" ELSE {sign} || '0' || {digits} || {percent} END"
    )
