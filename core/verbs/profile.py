"""The verb `profile`."""

from __future__ import annotations

import os
from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from ..base.blas import one_blas_thread
from ..base.errors import SplineDeformError
from ..base.progress import Progress
from ..delivery.destination import Destination
from ..delivery.outputs import PROFILE_FILES
from ..epochs.surface import Surface
from ..io.clouds import choose_points
from ..monitoring.record import Record, SheetRecord
from ..products.sections import Profiles, through_cloud
from ..requests.briefing import brief_on
from ..requests.calls import ProfileCall, verb
from ..requests.cutting import Cutting
from ..requests.fitting import Fitting, Framing
from ..requests.jobs import Job
from ..requests.reading import CloudReader
from ..requests.settings import Settings
from ..requests.sources import limited, saved_item


@verb(ProfileCall)
@one_blas_thread
def profile(call: ProfileCall) -> Profiles:
    """Cut sections through a result, a fitted surface or a raw cloud, along lines or across it at chainages.

    Through a raw cloud, a B-spline curve of selected complexity is fitted to a slice of this `width`.
    A line is cut where it passes from one sheet to another. Chainages cut the named `sheets`, or else the largest.
    The limits, the chainage and the project are by default those of the result.
    """
    cutting = Cutting.of(settings := Settings.of(call))
    if not cutting.wanted:
        raise SplineDeformError("Say where to cut: along a line (--line), or at chainages (--stations or --every).")
    destination = Destination(call.out, PROFILE_FILES, Job.of(call))
    decoding, building, solving, slicing, writing = Progress(call.progress).split(1, 1, 3, 1, 1)
    item, cloud = saved_item(call.source), None
    if item is None and isinstance(call.source, (str, os.PathLike)):
        framing = Framing.of(settings)
        cloud = choose_points([CloudReader.of(settings)(call.source, decoding)], framing.takes_ground)[0]
        item = Fitting.of(replace(settings, viewpoint=None))(cloud, framing(cloud, building), solving)
    if not isinstance(item, (Record, Surface)):
        raise SplineDeformError("A frame has no surface to cut. Give a result, a fitted surface or a cloud.")
    for each in (decoding, building, solving):
        each(1)
    record, covered = _epochs_of(limited(item, settings.sheets))
    result = cutting(record, brief_on(settings.over(record.settings), record.site, record.shapes), covered)
    if cloud and isinstance(item, Surface):
        width, criterion = settings.width, settings.criterion
        sections = [
            through_cloud(each, cloud, item.sheets[each.frame.name], width or 3 * each.frame.cell, criterion, part)
            for each, part in zip(result.sections, slicing.split(*[1] * len(result.sections)))
        ]
        result = replace(result, sections=sections)
    slicing(1)
    destination.write(result, writing)
    return result


def _epochs_of(item: Record | Surface) -> tuple[Record, dict[str, Array]]:
    """A result, or a surface as the record of one epoch; and the cells in which each sheet is known."""
    if isinstance(item, Record):
        return item, {name: each.measured for name, each in item.sheets.items()}
    sheets = {
        name: SheetRecord(each.frame, [each.spline], *np.zeros((2, 0, 2, *each.frame.grid.shape)))
        for name, each in item.sheets.items()
    }
    covered = {name: each.cells.covered for name, each in item.sheets.items()}
    return Record(item.site, [item.source.name], None, sheets), covered
