"""The verb `difference`."""

from __future__ import annotations

from ..base.blas import one_blas_thread
from ..base.progress import Progress
from ..delivery.destination import Destination
from ..delivery.outputs import COMPARISON_FILES, optional_files
from ..products.comparison import Comparison
from ..requests.aligning import Aligning
from ..requests.annexes import Annexes
from ..requests.calls import DifferenceCall, verb
from ..requests.jobs import Job
from ..requests.judging import Judging
from ..requests.settings import Settings
from ..requests.sources import as_surface, limited


@verb(DifferenceCall)
@one_blas_thread
def difference(call: DifferenceCall) -> Comparison:
    """Map the deformation between two surfaces that were fitted on one frame: later minus earlier."""
    judging = Judging.of(Settings.of(call))
    destination = Destination(
        call.out, {**COMPARISON_FILES, **optional_files(judging.settings, call.out)}, Job.of(call)
    )
    comparing, writing = Progress(call.progress).split(2, 1 if call.out else 0.01)
    first, second = (limited(as_surface(each), judging.settings.sheets) for each in (call.earlier, call.later))
    judging = judging.following(first, second)
    for each in (first, second):
        Aligning.of(judging.settings).require_placed(each)
    result = Annexes.of(judging.settings, first.site).joined(judging(first, second, comparing))
    destination.write(result, writing)
    return result
