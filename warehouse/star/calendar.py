"""The levels of a calendar, each defined once, as SQL over a date."""

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

# For each level that is a period, the other levels that one of its members determines.
COARSER = {
    "year": (),
    "quarter": ("year", "quarter_of_year"),
    "month": ("year", "quarter", "month_of_year", "quarter_of_year", "fiscal_year", "fiscal_quarter"),
    "week": (),
    "fiscal_year": (),
    "fiscal_quarter": ("fiscal_year",),
}


def calendar_columns(fiscal_year_start: int = 1, day: str = "day") -> dict[str, str]:
    """Each level's SQL, given the SQL of a date. A fiscal year is named for the year in which it ends."""
    columns = {
        "year": f"CAST(year({day}) AS INTEGER)",
        "quarter": f"strftime({day}, '%Y-Q') || quarter({day})",
        "month": f"strftime({day}, '%Y-%m')",
        "day": day,
        "week": f"strftime({day}, '%G-W%V')",
        "weekday": f"dayname({day})",
        "month_of_year": f"CAST(month({day}) AS INTEGER)",
        "quarter_of_year": f"CAST(quarter({day}) AS INTEGER)",
    }
    if fiscal_year_start != 1:
        shifted = f"{day} + INTERVAL {13 - fiscal_year_start} MONTH"
        columns["fiscal_year"] = f"CAST(year({shifted}) AS INTEGER)"
        columns["fiscal_quarter"] = f"strftime({shifted}, 'FY%Y-Q') || quarter({shifted})"
    return columns


def calendar_hierarchies(fiscal_year_start: int = 1) -> dict[str, tuple[str, ...]]:
    """Weeks cross months and years, so they are a hierarchy of their own."""
    fiscal = {"fiscal": ("fiscal_year", "fiscal_quarter", "month", "day")} if fiscal_year_start != 1 else {}
    return {"calendar": ("year", "quarter", "month", "day"), **fiscal, "weeks": ("week", "day")}


def date_key(day: str) -> str:
    """The SQL of a date's surrogate key, YYYYMMDD."""
    return f"CAST(year({day}) * 10000 + month({day}) * 100 + day({day}) AS INTEGER)"
