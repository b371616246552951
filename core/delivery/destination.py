"""The folder that a verb writes into."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..base.errors import Cancelled, SplineDeformError
from ..base.progress import Progress
from ..io.staging import Writer, deliver, require_writable
from ..requests.jobs import JOB_FILE, Job
from ..requests.kinds import PathLike
from ..summary.summaries import Summarized, summarize
from .outputs import Files
from .reports import Page, pdf_library


class Destination:
    """A folder for the files of a `job`, checked before the work starts. Without a folder it writes nothing."""

    def __init__(self, folder: PathLike | None, files: Files, job: Job) -> None:
        self._folder, self._job, self._pdf = None if folder is None else Path(folder), job, job.arguments.get("pdf")
        self._files = {self._folder / name: write for name, write in files.items()} if self._folder else {}
        self._page = next((path for path, write in self._files.items() if isinstance(write, Page)), None)
        if self._pdf and not self._folder:
            raise SplineDeformError("There is no output folder for the PDF.")
        if self._pdf:
            pdf_library()
        self._job_file = self._folder and _job_file(self._folder, job.command, "summary.json" in files)
        others = [self._job_file, self._pdf and self._page and self._page.with_suffix(".pdf")]
        require_writable([*self._files, *filter(None, others)], job.files)

    def optional_file(self, name: str, wanted: PathLike | bool) -> Path | None:
        """The place of an optional file: `name` in the folder if `wanted` is True, or else that path."""
        if wanted is not True:
            place = Path(wanted) if wanted else None
        elif self._folder:
            place = self._folder / name
        else:
            raise SplineDeformError(f"There is no output folder for {name}.")
        require_writable([*self._files, place] if place else [], self._job.files)
        return place

    def write(self, result: Summarized, progress: Progress, more: Mapping[Path, Writer] | None = None) -> None:
        writers: dict[Path, Writer] = {}
        for path, write in self._files.items():
            if isinstance(write, Page):
                writers |= write.writers(result, path, path.with_suffix(".pdf") if self._pdf else None)
            else:
                writers[path] = partial(write, result)
        if self._job_file:
            writers[self._job_file] = partial(self._job.write, self._job_file.parent, progress.polling)
        writers |= more or {}
        if not writers:
            progress(1)
            return
        progress(0, "Writing the results")
        summarize(result, progress)  # once, before several writers ask for it
        deliver(writers, progress)
        with suppress(Cancelled):  # files that are in place cannot be cancelled
            progress(1)


def _job_file(folder: Path, command: str, owns_it: bool) -> Path:
    """A command that only adds to a folder leaves the job of that folder alone, and names its own after itself."""
    try:
        other = json.loads((folder / JOB_FILE).read_text(encoding="utf-8-sig"))["command"]
    except FileNotFoundError:
        other = command
    except (OSError, ValueError, LookupError, TypeError):  # it may be the user's own
        other, owns_it = None, False
    return folder / (JOB_FILE if owns_it or other == command else f"{command}.{JOB_FILE}")
