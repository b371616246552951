"""Dates from the user or from file names. A LAS header's date is that of the last export, so it is never used."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timezone

from .errors import SplineDeformError

_TIME = r"(?:(?:[T _-]*| at )(\d\d|\d(?=\D))[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)(?:\d{3})?)?(?: ?([AP]M|[ap]m)(?![a-z]))?)?"
_IN_NAME = re.compile(rf"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d){_TIME}(?!\d)")
_FORMS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")


def parse_date(value: str | date) -> datetime:
    """ISO 8601 and other forms that leave no doubt about day and month. A time with a zone becomes UTC."""
    if not isinstance(value, str):
        value = value.isoformat()
    text = value.strip()
    if re.fullmatch(r"\d{8}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    try:
        parsed = datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError:
        parsed = _spelt_out(text)
    return (parsed.astimezone(timezone.utc).replace(tzinfo=None) if parsed.tzinfo else parsed).replace(microsecond=0)


def parse_dates(values: Sequence[str | date]) -> list[datetime]:
    """Several that were written alike. Among those with slashes, a day above 12 shows whether the day comes first."""
    slashed = [each.strip() for each in values if isinstance(each, str) and re.match(r" *\d\d?/", each)]
    readings = []
    for form in ("%d/%m/%Y", "%m/%d/%Y"):
        with suppress(SplineDeformError):
            readings.append({each: _spelt_out(each, [form]) for each in slashed})
    settled = readings[0] if readings and readings[0] == readings[-1] else {}
    return [settled.get(str(each).strip()) or parse_date(each) for each in values]


def _spelt_out(text: str, forms: Sequence[str] = _FORMS) -> datetime:
    text = text.replace("T", " ") if re.search(r"\dT\d", text) else text
    for form in (day + time for day in forms for time in ("", " %H:%M", " %H:%M:%S")):
        try:
            return datetime.strptime(text, form)
        except ValueError:
            continue
    raise SplineDeformError(
        f"The date {text!r} is impossible or ambiguous. Write it as year-month-day, such as 2024-03-01."
    )


def date_in(*names: str) -> datetime:
    """The date in the first of these names that holds one, with the year first."""
    for name in names:
        found = set()
        for year, _, month, day, *time, half in _IN_NAME.findall(name):
            if half:
                time[0] = int(time[0]) % 12 + 12 * (half.upper() == "PM")
            for clock in (time, ()):  # digits after the day may be a tile's number
                try:
                    found.add(datetime(int(year), int(month), int(day), *(int(each or 0) for each in clock)))  # type: ignore[arg-type]
                    break
                except ValueError:
                    continue
        if len(found) > 1:
            raise SplineDeformError(f"The name {name} holds more than one date. Give the epochs' dates (--dates).")
        if found:
            return found.pop()
    raise SplineDeformError(f"The name {names[0]} holds no date such as 2024-03-01. Give the epochs' dates (--dates).")
