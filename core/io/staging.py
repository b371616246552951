"""Outputs that appear whole or not at all, and never in place of an input."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..base.errors import SplineDeformError
from ..base.progress import Progress, in_threads

#: Writes one output to the path that it is given. Side files that it puts next to it are delivered too.
#: If it writes nothing, the result has no such part, and the file of an earlier result there is removed.
Writer = Callable[[Path], object]


def require_writable(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Refuse, before any work, outputs that cannot be written or that would replace or join an input."""
    sources = [Path(each) for each in inputs if isinstance(each, (str, os.PathLike)) and Path(each).exists()]
    outputs = list(outputs)
    for output in outputs:
        folder = next(each for each in output.absolute().parents if each.exists())
        if not folder.is_dir() or output.is_dir():
            raise SplineDeformError(f"Cannot write {output}: a file or folder of the same name is in the way.")
        if not os.access(folder, os.W_OK):
            raise SplineDeformError(f"Cannot write {output}: {folder} is read-only.")
        if sum(each.absolute() == output.absolute() for each in outputs) > 1:
            raise SplineDeformError(f"Two outputs are both named {output}.")
        for source in sources:
            if output.exists() and output.samefile(source):
                raise SplineDeformError(
                    f"Writing {output} would overwrite an input. Choose another place for the output."
                )
            is_cloud = output.suffix.lower() in (".las", ".laz")
            if is_cloud and source.is_dir() and output.parent.exists() and output.parent.samefile(source):
                raise SplineDeformError(f"{source} holds the tiles of an epoch. Choose another folder for the output.")


def deliver(writers: Mapping[Path, Writer], progress: Progress) -> None:
    """Write every file under a hidden name, and move them all into place only once all are complete."""
    new_folders = sorted(
        {each for path in writers for each in path.absolute().parents if not each.exists()}, reverse=True
    )
    drafts: dict[Path, Path] = {}
    try:
        for folder in {path.parent for path in writers}:
            folder.mkdir(parents=True, exist_ok=True)
            drafts[folder] = Path(tempfile.mkdtemp(prefix=".splinedeform-", dir=folder))
        progress(0, "Writing the results")
        for _ in in_threads(lambda path: writers[path](drafts[path.parent] / path.name), list(writers), progress):
            pass
        lacking = [path for path in writers if not (drafts[path.parent] / path.name).exists()]
        for folder, draft in drafts.items():
            for file in sorted(draft.iterdir()):
                # GDAL would go on showing the statistics of the raster that this one replaces.
                (folder / f"{file.name}.aux.xml").unlink(missing_ok=True)
            for file in sorted(draft.iterdir()):
                file.replace(folder / file.name)
        for path in lacking:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise SplineDeformError(f"Cannot write to {next(iter(writers)).parent}: {error.strerror or error}.") from error
    finally:
        for draft in drafts.values():
            shutil.rmtree(draft, ignore_errors=True)
        for folder in new_folders:
            with suppress(OSError):
                folder.rmdir()  # only if it stayed empty
