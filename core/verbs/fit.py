"""The verb `fit`."""

from __future__ import annotations

import math

from ..base.blas import one_blas_thread
from ..base.errors import SplineDeformError
from ..base.progress import Progress
from ..delivery.destination import Destination
from ..delivery.outputs import surface_fit_files
from ..epochs.surface import Surface
from ..io.clouds import choose_points
from ..requests.aligning import Aligning, require_alignment
from ..requests.calls import FitCall, verb
from ..requests.fitting import Fitting, Framing, fitted_on
from ..requests.jobs import Job
from ..requests.reading import CloudReader
from ..requests.settings import Settings


@verb(FitCall)
@one_blas_thread
def fit(call: FitCall) -> Surface:
    """Fit a bicubic B-spline surface to each sheet of a cloud, with as many control points as the criterion selects."""
    settings = Settings.of(call)
    reading, framing, fitting = CloudReader.of(settings), Framing.of(settings), Fitting.of(settings)
    require_alignment(settings)
    if settings.align and not framing.saved:
        raise SplineDeformError("A scan is aligned on the frame of another. Give that saved frame or surface too.")
    aligning = Aligning.of(settings, math.inf)  # whether all of it has slid is for the comparison to say
    destination = Destination(call.out, surface_fit_files(settings.project), Job.of(call))
    decoding, building, solving, writing = Progress(call.progress).split(2, 1, 6, 1 if call.out else 0.01)
    if framing.saved:
        result = fitted_on(framing.saved, reading, aligning, fitting, call.cloud, solving, call.executor)
    else:
        points = choose_points([reading(call.cloud, decoding)], framing.takes_ground)[0]
        result = fitting(points, framing(points, building), solving, executor=call.executor)
    decoding(1)
    building(1)
    destination.write(result, writing)
    return result
