"""The verb `series`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from pathlib import Path

import numpy as np

from ..base.blas import one_blas_thread
from ..base.dates import date_in, parse_dates
from ..base.errors import SplineDeformError
from ..base.progress import Progress
from ..delivery.destination import Destination
from ..delivery.outputs import SERIES_FILES, aligned_files, epoch_files, optional_files
from ..epochs.surface import Surface
from ..history.assessment import Assessment
from ..history.course import Campaign, find_course
from ..io.clouds import CloudFile, choose_points
from ..io.loads import read_loads
from ..io.tiles import require_file
from ..monitoring.record import date_label
from ..products.series import Series
from ..requests.aligning import NOT_ALIGNED, Aligning
from ..requests.annexes import Annexes
from ..requests.calls import SeriesCall, verb
from ..requests.campaign import require_same_campaign, to_keep, with_kept
from ..requests.fitting import Fitting, Framing, fitted_on
from ..requests.following import Following
from ..requests.jobs import Job
from ..requests.judging import Judging
from ..requests.reading import CloudReader
from ..requests.settings import Settings
from ..requests.shelf import Shelf
from ..requests.sources import SurfaceLike, as_path, as_surface, is_surface, limited

#: A series is held in memory, at about 100 bytes for each cell of each epoch.
MOST_CELL_EPOCHS = 250_000_000


@verb(SeriesCall)
@one_blas_thread
def series(call: SeriesCall) -> Series:
    """Compare dated epochs, given as clouds or saved surfaces in any order, and map their rate of change.

    Options left at their default are taken from the series that wrote the saved surfaces, if one did.
    Without `dates`, each file's name must hold its date. `loads` is a CSV file of the loads at those dates. The fit of
    each epoch and the comparison of each pair are independent jobs; they go to `executor` if there is one.
    `write_aligned` also writes each later cloud in the baseline's coordinates, into the folder `aligned`.
    """
    given = Settings.of(call)
    ordered, files = dated(call.epochs, given.dates)
    settings, kept_loads = with_kept(given, files)
    reading, fitting = CloudReader.of(settings), Fitting.of(settings)
    judging = Judging.of(settings)
    if call.out is not None:
        require_same_campaign(Path(call.out), ordered, files, to_keep(settings))
    if call.write_aligned and not (settings.align and call.out):
        raise SplineDeformError("There is no output folder for the aligned scans." if settings.align else NOT_ALIGNED)
    loaded = read_loads(Path(settings.loads) if settings.loads else None, ordered, kept_loads)
    saved = [each for each in files if is_surface(each)]
    judging = judging.following(*saved)
    aligning = Aligning.of(settings := judging.settings)
    known = (shelf := Shelf(files, settings)).saved_steps()
    outputs = {**SERIES_FILES, **epoch_files(ordered, shelf, call.out)}
    if call.write_aligned:
        outputs |= aligned_files(ordered, later_clouds(files, settings.crs), Progress(lambda *_: writing()))
    destination = Destination(
        call.out, {**outputs, **optional_files(settings, call.out)}, Job.of(replace(call, epochs=files, dates=ordered))
    )
    example = as_surface(saved[0]) if saved else None
    framing = Framing.of(replace(settings, frame=example) if example and settings.frame == "auto" else settings)
    todo = len(files) - 1 - len(known)
    starting, following, modelling, writing = Progress(call.progress).split(3, 5 * todo, 6, 4 if call.out else 0.01)

    if example and is_surface(files[0]):
        aligning.require_placed(first := example)
        site = framing.saved or first.site
    elif framing.saved:
        site = framing.saved
        first = fitted_on(site, reading, aligning, fitting, as_path(files[0]), starting)
    else:
        decoding, building, solving = starting.split(1, 1, 3)
        cloud = choose_points([reading(as_path(files[0]), decoding)])[0]
        site = framing(cloud, building)
        first = fitting(cloud, site, solving)
        del cloud
    starting(1)
    judging.require_usable(site)
    annexes = Annexes.of(settings, site)
    cells = sum(site.sheets[name].grid.size for name in site.named(fitting.sheets))
    if cells * len(files) > MOST_CELL_EPOCHS:
        raise SplineDeformError(
            f"{len(files)} epochs of {cells:,} cells are more than the limit of {MOST_CELL_EPOCHS:,} "
            "cells in all. Crop the scans, or split the series."
        )
    shelf.put(0, first)
    first, fit = limited(first, fitting.sheets), partial(fitted_on, site, reading, aligning, fitting)
    terms, presentation = judging.terms(first), replace(judging.presentation(first), in_series=True)
    follow = Following(files, shelf, first, fit, aligning, fitting.sheets, terms, presentation, call.executor)
    steps, last = follow(known, following)
    values = {name: np.array(list(each.values())) for name, each in loaded.items()}
    campaign = Campaign(ordered, values, first, last, shelf, steps, terms)
    course = find_course(campaign, presentation.brief.areas, modelling)
    kept = to_keep(replace(settings, points=annexes.points), loaded)
    result = Series(campaign, course, Assessment(campaign, course, presentation.brief), presentation, kept)
    destination.write(result := annexes.joined(result), writing)
    return result


def dated(
    epochs: Sequence[SurfaceLike], dates: Sequence[str | date] | None
) -> tuple[list[datetime], list[SurfaceLike]]:
    """The dates and the epochs, in order of date. A folder of saved surfaces stands for those, dated by their names."""
    if isinstance(epochs, (str, Path)):
        epochs = [epochs]
    saved = [each for epoch in epochs for each in _saved_in(epoch)]
    named = [each for each in epochs if not _saved_in(each)]
    files = [*saved, *named]
    for each in files:
        if not isinstance(each, Surface):
            require_file(Path(each))
    if len(files) < 2:
        folder = any(not isinstance(each, Surface) and Path(each).is_dir() for each in named)
        tiles = " A folder of scans counts as the tiles of one epoch, so name each scan." * folder
        raise SplineDeformError(f"A series needs at least two epochs.{tiles}")
    if dates and len(dates) != len(named):
        raise SplineDeformError(
            f"There are {len(named)} epochs to date but {len(dates)} dates. Give one for each, in the same order."
        )
    times = [date_in(*_names(each)) for each in (saved if dates else files)] + parse_dates(dates or ())
    order = sorted(range(len(files)), key=times.__getitem__)
    for first, second in zip(order, order[1:]):
        if times[first] == times[second]:
            raise SplineDeformError(
                f"{_names(files[first])[0]} and {_names(files[second])[0]} have the same date, "
                f"{date_label(times[first])}. "
                "Add times of day; or, if they are tiles of one epoch, put them in one folder."
            )
    return [times[k] for k in order], [files[k] for k in order]


def later_clouds(epochs: Sequence[SurfaceLike], crs: str | None) -> dict[int, CloudFile]:
    """The files of the later epochs that are not saved surfaces, by their places."""
    reading = CloudReader.of(Settings(crs=crs))
    return {k: reading.file(as_path(each)) for k, each in enumerate(epochs) if k and not is_surface(each)}


def _saved_in(epoch: SurfaceLike) -> list[SurfaceLike]:
    return [] if isinstance(epoch, Surface) or not Path(epoch).is_dir() else [*sorted(Path(epoch).glob("*.npz"))]


def _names(epoch: SurfaceLike) -> list[str]:
    """The names that may hold an epoch's date. That of a plain surface.npz is its scan's."""
    if isinstance(epoch, Surface):
        return [epoch.source.name]
    path = Path(epoch).absolute()
    return [as_surface(path).source.name, path.parent.name] if path.name == "surface.npz" else [path.name]
