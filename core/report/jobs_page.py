"""The page that lists the structures of repeated jobs."""

from __future__ import annotations

from collections.abc import Sequence

from ..base.version import VERSION
from ..monitoring.brief import Project
from ..summary.jobs import Outcome
from .rendering import TEMPLATES, made_now


def jobs_page(outcomes: Sequence[Outcome], links: Sequence[str | None]) -> str:
    """`links` lead to their reports."""
    content = {"rows": list(zip(outcomes, links)), "project": Project(), "s": {"version": VERSION}, "made": made_now()}
    return TEMPLATES.get_template("jobs.html").render(content)
