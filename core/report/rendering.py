"""Filling the templates of the reports, and writing numbers for their readers."""

from __future__ import annotations

import math
import platform
from datetime import datetime
from functools import partial
from typing import Any

import jinja2
import numpy as np
import scipy

from ..base.version import RESOURCES
from ..monitoring.brief import Brief
from ..selection.criteria import CRITERIA
from ..summary import series_words
from ..summary.account import account_sentences, unmoved_sentence
from ..summary.summaries import listed_sheets
from ..summary.verdicts import offset_sentences

#: So many sheets get a line in a table.
LISTED_SHEETS = 25


def figure_of(value: float, digits: int = 3) -> str:
    """A number to so many significant digits, without an exponent."""
    count = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    return decimals(value, min(count, 6))


def millimetres(metres: float, signed: bool = False) -> str:
    return ("+" if signed and metres > 0 else "") + figure_of(1e3 * metres, 3 if abs(metres) >= 1e-3 else 2)


def within(metres: float, lod95: float, signed: bool = False) -> str:
    """Millimetres and their interval to the same decimal: the second digit of the interval, but at most hundredths."""
    return with_bar(1e3 * metres, 1e3 * lod95, signed, 2)


def decimals(value: float, count: int) -> str:
    return f"{round(value, count) + 0.0:,.{count}f}".replace(",", "\u202f").replace("-", "\u2212")


def with_bar(value: float, lod95: float, signed: bool = True, most: int = 5) -> str:
    """A value and its interval, to the second digit of the interval but to at `most` so many decimals."""
    count = int(np.clip(1 - math.floor(math.log10(max(lod95, 1e-9))), 0, most))
    sign = "+" * (signed and round(value, count) > 0)
    return f"{sign}{decimals(value, count)} ± {decimals(max(lod95, 0.1**most), count)}"


def volume(value: float, row: dict[str, Any]) -> str:
    """One of a row's fill, cut and net, all to the same decimal so that they add up as printed."""
    largest = max(row["fill_volume_m3"], row["cut_volume_m3"], 1e-3)
    count = max(0, 3 - math.floor(math.log10(largest)))
    if value == row["net_volume_m3"]:
        value = round(row["fill_volume_m3"], count) - round(row["cut_volume_m3"], count)
    return decimals(value, count)


def css_text(text: str) -> str:
    """A user's text for a string in a style sheet, with every character but letters and digits escaped."""
    return "".join(each if each.isascii() and each.isalnum() else f"\\{ord(each):06x}" for each in text)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(RESOURCES / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    figure=figure_of,
    mm=millimetres,
    css=css_text,
    offset_sentences=offset_sentences,
    account_sentences=account_sentences,
    unmoved_sentence=unmoved_sentence,
    listed=partial(listed_sheets, most=LISTED_SHEETS),
    volume=volume,
    within=within,
    decimals=decimals,
    with_bar=with_bar,
    percent=lambda share: f"{100 * share:.1f}\u202f%",
    course_words=series_words.course_words,
    failure_sentence=series_words.failure_sentence,
    failure_sentences=series_words.failure_sentences,
    alarm_sentence=series_words.alarm_sentence,
    time_sentences=series_words.time_sentences,
    datum_sentence=series_words.datum_sentence,
)
_TEMPLATES.globals["criteria"] = CRITERIA


def render(template: str, brief: Brief, **content: Any) -> str:
    software = f"Python {platform.python_version()}, NumPy {np.__version__}, SciPy {scipy.__version__}"
    made = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z")
    return _TEMPLATES.get_template(template).render(
        content | {"software": software, "made": made, "project": brief.project}
    )
