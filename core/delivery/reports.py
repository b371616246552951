"""Writing a report: as a page, as a PDF, and without losing the one that it replaces."""

from __future__ import annotations

import html
import itertools
import json
import re
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from ..base.errors import SplineDeformError
from ..io.reader import optional_library
from ..io.staging import Writer
from ..report.rendering import Issue
from ..summary.news import Digest

KEPT_FOLDER = "earlier-reports"
_DIGEST = re.compile(r'<meta name="splinedeform" content="([^"]*)">')


@dataclass(frozen=True)
class Page:
    """A page that is signed. Called as any other writer, it writes only itself."""

    render: Callable[[Any, Issue], str]

    def __call__(self, result: Any, path: Path) -> None:
        _write_html(self.render(result, Issue()), path)

    def writers(self, result: Any, path: Path | None, pdf: Path | None) -> dict[Path, Writer]:
        """Those of the page and its PDF, and those that keep what stands in their places now.

        A PDF that came with the earlier page goes with it, since it would go on showing the old result.
        """
        earlier, lock = digest_in(path) if path else None, threading.Lock()
        rendered = cache(partial(self.render, result, Issue(earlier, bool(path and pdf == path.with_suffix(".pdf")))))

        def write(how: Callable[[str, Path], None], place: Path) -> None:
            with lock:
                page = rendered()
            how(page, place)

        writers: dict[Path, Writer] = {}
        if path and earlier and earlier.get("pdf"):
            writers[path.with_suffix(".pdf")] = lambda _: None
        writers |= {place: partial(write, how) for place, how in ((path, _write_html), (pdf, _write_pdf)) if place}
        return writers | {_kept(each): partial(shutil.copy2, each) for each in writers if each.is_file()}


def digest_in(page: Path) -> Digest | None:
    """What a report has kept of itself, if there is one."""
    with suppress(OSError, ValueError, TypeError):
        found = _DIGEST.search(page.read_text(encoding="utf-8", errors="replace"))
        return Digest(**json.loads(html.unescape(found[1]))) if found else None
    return None


def _kept(file: Path) -> Path:
    """A free name for a report, with the time at which it was written."""
    stem = f"{file.stem}-{datetime.fromtimestamp(file.stat().st_mtime):%Y-%m-%dT%H%M%S}"
    places = (file.parent / KEPT_FOLDER / f"{stem}{f'-{k}' * (k > 1)}{file.suffix}" for k in itertools.count(1))
    return next(each for each in places if not each.exists())


def _write_html(page: str, path: Path) -> None:
    path.write_text(page, encoding="utf-8", errors="replace")


def pdf_library() -> ModuleType:
    try:
        return optional_library("weasyprint.urls", "A PDF")
    except OSError as error:
        raise SplineDeformError(
            "A PDF needs the library Pango, which weasyprint does not find. Install it, or print report.html from a "
            "browser."
        ) from error


def _write_pdf(page: str, path: Path) -> None:
    """Nothing is fetched for it, whatever a logo may refer to."""
    fetcher = pdf_library().URLFetcher(allowed_protocols=["data"])
    text = page.encode("utf-8", "replace").decode()
    optional_library("weasyprint", "A PDF").HTML(string=text, url_fetcher=fetcher).write_pdf(path)
