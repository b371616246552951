"""Filling the templates of the reports."""

from __future__ import annotations

import json
import platform
import re
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import jinja2
import numpy as np
import scipy
from markupsafe import Markup, escape

from ..base.version import RESOURCES
from ..monitoring.brief import Brief
from ..schema.unions import Summary
from ..selection.criteria import CRITERIA
from ..summary import headline, limit_words, numbers, series_words
from ..summary.news import Digest, digest, since
from ..summary.registration_words import basis_sentence
from ..summary.sheet_words import listed_sheets
from ..summary.wording import Wording, capital

#: So many sheets get a line in a table.
LISTED_SHEETS = 25
_WAYS = (
    "to the [a-z-]+|outward|inward|heave|settlement|(?:con|di)vergence|set "
    "back|sag|rise|fill|cut|high|low|(?:und|ov)erbreak"
)
_NUMBER = r"\d[\d.\u202f]*"
_FIGURE = re.compile(rf"([+\u2212]?{_NUMBER} ± {_NUMBER} (?:mm a \w+|mm/m|mm|m³|m|t)(?: (?:{_WAYS}))?(?!\w))")


@dataclass(frozen=True)
class Issue:
    """What a report knows of its own delivery: the digest of the `earlier` one, and whether it comes with a `pdf`."""

    earlier: Digest | None = None
    pdf: bool = False


def css_text(text: str) -> str:
    """A user's text for a string in a style sheet, with every character but letters and digits escaped."""
    return "".join(each if each.isascii() and each.isalnum() else f"\\{ord(each):06x}" for each in text)


def emphasised(text: str) -> Markup:
    """A sentence with each figure that has an error bar in bold."""
    parts = enumerate(_FIGURE.split(text))
    return Markup().join(Markup("<strong>{}</strong>").format(each) if k % 2 else escape(each) for k, each in parts)


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(RESOURCES / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(
    figure=numbers.figure,
    mm=numbers.millimetres,
    within=numbers.within,
    roughly=numbers.roughly,
    m2=numbers.square_metres,
    m3=numbers.cubic_metres,
    beside=numbers.beside,
    decimals=numbers.decimals,
    with_bar=numbers.with_bar,
    percent=numbers.percent,
    stated=numbers.stated,
    coordinate=numbers.coordinate,
    css=css_text,
    emphasised=emphasised,
    capital=capital,
    named=lambda rows, key: [(f"area {each[key]}" if key == "area" else each[key], each) for each in rows],
    listed=partial(listed_sheets, most=LISTED_SHEETS),
    headline=headline.headline,
    account_sentences=headline.account_sentences,
    size_in_words=headline.size_in_words,
    has_limits=limit_words.has_limits,
    stated_limits=limit_words.stated_limits,
    limit_lines=limit_words.limit_lines,
    past_sentences=limit_words.past_sentences,
    dismissed_rows=limit_words.dismissed_rows,
    annex_sentence=limit_words.annex_sentence,
    basis_sentence=basis_sentence,
    course_name=series_words.course_name,
    course_words=series_words.course_words,
    failure_sentence=series_words.failure_sentence,
    alarm_sentence=series_words.alarm_sentence,
)
TEMPLATES.globals.update(criteria=CRITERIA, wording=Wording)


def made_now() -> str:
    return datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z")


def render(template: str, brief: Brief, issue: Issue | None, s: Summary, **content: object) -> str:
    """The templates know the summary as `s`."""
    software = f"Python {platform.python_version()}, NumPy {np.__version__}, SciPy {scipy.__version__}"
    project, issue, made = brief.project, issue or Issue(), made_now()
    named = {"made": made, "report_number": project.report_number, "revision": project.revision, "pdf": issue.pdf}
    about = {"software": software, "made": made, "project": project, "since": since(issue.earlier, s)}
    return TEMPLATES.get_template(template).render(
        content | about | {"s": s, "digest": json.dumps({**named, **digest(s)})}
    )
