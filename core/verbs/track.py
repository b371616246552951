"""The verb `track`."""

from __future__ import annotations

from functools import partial

from ..base.blas import one_blas_thread
from ..base.errors import SplineDeformError
from ..base.progress import Progress
from ..delivery.destination import Destination
from ..delivery.outputs import TRACK_FILES, optional_files, write_aligned_scan
from ..products.tracking import Tracking
from ..requests.aligning import TRACKED
from ..requests.calls import TrackCall, verb
from ..requests.jobs import Job
from ..requests.pairs import Pairing
from ..requests.settings import Settings
from ..tracking.displacement import displacement_between


@verb(TrackCall)
@one_blas_thread
def track(call: TrackCall) -> Tracking:
    """Measure displacement vectors between two scans or surfaces, and find the parts that moved as rigid bodies.

    `write_aligned` is that of `compare`.
    """
    pairing = Pairing(call.earlier, call.later, settings := Settings.of(call), TRACKED)
    if pairing.exact is not None:
        raise SplineDeformError("A design or an ideal form has no relief to follow. Use compare for it.")
    destination = Destination(call.out, {**TRACK_FILES, **optional_files(settings, call.out)}, Job.of(call))
    aligned = destination.optional_file("aligned.laz", call.write_aligned)
    files = {aligned: pairing.later_file()} if aligned else {}
    fitting, comparing, tracking, writing = Progress(call.progress).split(13, 4, 8, 3 if call.out else 0.01)
    first, second, annexes, _ = pairing(fitting, call.executor)
    compared, terms = pairing.judging(first, second, comparing, executor=call.executor), pairing.judging.terms(first)
    found = displacement_between(first, compared.change, compared.objects, terms, tracking)
    result = annexes.joined(Tracking(compared, found))
    more = {
        path: partial(write_aligned_scan, each, result.whole_alignment, result.site, writing)
        for path, each in files.items()
    }
    destination.write(result, writing, more)
    return result
