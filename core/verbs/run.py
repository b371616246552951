"""The verb `run`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from ..base.errors import Cancelled, SplineDeformError
from ..base.progress import Callback, Progress
from ..delivery.reports import digest_in
from ..io.staging import deliver, require_writable
from ..report.jobs_page import jobs_page
from ..requests.jobs import JOB_FILE, Job
from ..requests.kinds import PathLike
from ..schema.unions import Summary
from ..summary.jobs import Outcome, standing_of
from ..summary.news import since
from ..summary.summaries import Summarized, summarize

JOBS_PAGE = "jobs.html"
_PAGES = {"sample": "points.html", "profile": "sections.html", "export": "", "parameterize": ""}


def run(
    jobs: PathLike | Sequence[PathLike], out: PathLike | None = None, *, progress: Callback | None = None
) -> list[Outcome]:
    """Repeat jobs, each given as its job.json or the folder of that, and return what became of them, the worst first.

    Each writes into its own folder again, and NAME.job.json into the folder NAME beside it. One that fails does not
    stop the others. The page that lists them is written into `out`.
    """
    named = map(Path, [jobs] if isinstance(jobs, (str, os.PathLike)) else jobs)
    files = list(dict.fromkeys((each / JOB_FILE if each.is_dir() else each).resolve() for each in named))
    page = None if out is None else Path(out) / JOBS_PAGE
    require_writable([page] if page else [], files)
    *parts, writing = Progress(progress).split(*[1] * len(files), 0.01)
    outcomes = sorted(map(_repeated, files, parts), key=lambda each: each.gravity)
    if page:
        text = jobs_page(outcomes, [_link(x.report, page.resolve().parent) if x.report else None for x in outcomes])
        deliver({page: lambda path: path.write_text(text, encoding="utf-8", errors="replace")}, writing)
    return outcomes


def _repeated(file: Path, progress: Progress) -> Outcome:
    folder, changed = file.parent if file.name == JOB_FILE else file.with_name(file.stem.removesuffix(".job")), []
    try:
        job = Job.read(file)
        changed, name = job.changed_inputs(progress.polling), _PAGES.get(job.command, "report.html")
        earlier, verb = digest_in(folder / name), getattr(import_module(f"{__package__}.{job.command}"), job.command)
        result: Summarized = verb(**job.arguments, out=folder, progress=progress)
        summary: Summary = summarize(result)
    except Cancelled:
        raise
    except Exception as error:  # whatever is wrong with one job, the others still have to run
        cause = str(error) if isinstance(error, SplineDeformError) else f"{type(error).__name__}: {error}"
        progress(1)
        return Outcome(file, folder.name, "failed", [cause], changed)
    project, (state, sentences, depth) = summary["project"] if "project" in summary else {}, standing_of(summary)
    title, sequel = project.get("structure") or project.get("title"), since(earlier, summary)
    news = sequel["news"] if sequel else []
    return Outcome(file, title or folder.name, state, sentences, changed, news, folder / name if name else None, depth)


def _link(report: Path, start: Path) -> str:
    return Path(os.path.relpath(report, start)).as_posix() if report.anchor == start.anchor else f"/{report.as_posix()}"
