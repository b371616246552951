"""Outputs that appear whole or not at all, and never in place of an input."""

from __future__ import annotations

import os
import shutil
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from ..base.errors import SplineDeformError
from ..base.progress import Progress, in_threads
from .layers import file_and_layer

#: Writes one output to the path that it is given. Side files that it puts next to it are delivered too.
#: If it writes nothing, the result has no such part, and the file of an earlier result there is removed.
Writer = Callable[[Path], object]
DRAFT_PREFIX = ".splinedeform-"
#: Other programs keep statistics, overviews, masks and journals beside a file. They would go on showing the old one.
DERIVED = ".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", "-wal", "-shm"


def require_writable(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Refuse, before any work, outputs that cannot be written or that would replace or join an input."""
    named = (file_and_layer(Path(each))[0] for each in inputs if isinstance(each, (str, os.PathLike)))
    sources, outputs = {_identity(each): each for each in named if each.exists()}, list(outputs)
    counts = Counter(each.absolute() for each in outputs)
    for output in outputs:
        folder = next(each for each in output.absolute().parents if each.exists())
        if not folder.is_dir() or output.is_dir():
            raise SplineDeformError(f"Cannot write {output}: a file or folder of the same name is in the way.")
        if not os.access(folder, os.W_OK):
            raise SplineDeformError(f"Cannot write {output}: {folder} is read-only.")
        if counts[output.absolute()] > 1:
            raise SplineDeformError(f"Two outputs are both named {output}.")
        if output.exists() and _identity(output) in sources:
            raise SplineDeformError(f"Writing {output} would overwrite an input. Choose another place for the output.")
        is_cloud = output.suffix.lower() in (".las", ".laz")
        if is_cloud and output.parent.exists() and (source := sources.get(_identity(output.parent))):
            raise SplineDeformError(f"{source} holds the tiles of an epoch. Choose another folder for the output.")


def _identity(path: Path) -> tuple[int, int]:
    """What `samefile` compares."""
    status = path.stat()
    return status.st_dev, status.st_ino


def deliver(writers: Mapping[Path, Writer], progress: Progress, *, threads: bool = True) -> None:
    """Write every file under a hidden name, and move them all into place only once all are complete.

    Without `threads`, the writers run in turn on the caller's own thread.
    """
    new_folders = sorted(
        {each for path in writers for each in path.absolute().parents if not each.exists()}, reverse=True
    )
    try:
        with ExitStack() as stack:
            drafts = {folder: stack.enter_context(_draft_in(folder)) for folder in {path.parent for path in writers}}
            progress(0, "Writing the results")
            jobs = [partial(write, drafts[path.parent] / "new" / path.name) for path, write in writers.items()]
            if threads:
                list(in_threads(lambda job: job(), jobs, progress, unread=len(jobs)))
            else:
                for number, job in enumerate(jobs, 1):
                    job()
                    progress(number / len(jobs))
            _exchange(drafts, writers)
    except OSError as error:
        place = error.filename if isinstance(error, PermissionError) and error.filename else next(iter(writers)).parent
        raise SplineDeformError(
            f"Cannot write to {place}: {error.strerror or error}."
            + " Close it if another program has it open." * isinstance(error, PermissionError)
        ) from error
    finally:
        for folder in new_folders:
            with suppress(OSError):
                folder.rmdir()  # only if it stayed empty


def _exchange(drafts: Mapping[Path, Path], outputs: Iterable[Path]) -> None:
    """Move the old files aside and the new ones in. If one move fails, all are undone."""
    new = [(file, folder / file.name) for folder, draft in drafts.items() for file in sorted((draft / "new").iterdir())]
    targets = {*outputs, *(target for _, target in new)}
    old = sorted({each.with_name(each.name + ending) for each in targets for ending in ("", *DERIVED)})
    moves, done = [*((each, drafts[each.parent] / "old" / each.name) for each in old if each.is_file()), *new], []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    """A hidden folder that is locked while this run lives. Those of runs that were killed are removed."""
    folder.mkdir(parents=True, exist_ok=True)
    for other in folder.glob(f"{DRAFT_PREFIX}*/new"):
        with suppress(OSError):
            _locked(other.with_name("lock")).close()
            shutil.rmtree(other.parent)
    draft = folder / f"{DRAFT_PREFIX}{uuid.uuid4().hex[:12]}"
    draft.mkdir()  # a folder from tempfile is private, and on Windows its files would stay so
    try:
        with ExitStack() as stack:
            with suppress(OSError):  # some network drives have no locks
                stack.enter_context(_locked(draft / "lock"))
            (draft / "new").mkdir()
            (draft / "old").mkdir()
            yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _locked(path: Path) -> IO[bytes]:
    """The file, open and locked. Raises `OSError` if another run holds it."""
    with ExitStack() as stack:
        stream = stack.enter_context(path.open("ab"))
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(stream.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        stack.pop_all()
    return stream
