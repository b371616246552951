"""The verb `compare`."""

from __future__ import annotations

from functools import partial

from ..base.blas import one_blas_thread
from ..base.progress import Progress
from ..delivery.destination import Destination
from ..delivery.outputs import COMPARISON_FILES, optional_files, write_aligned_scan
from ..products.comparison import Comparison
from ..requests.calls import CompareCall, verb
from ..requests.jobs import Job
from ..requests.pairs import Pairing
from ..requests.settings import Settings


@verb(CompareCall)
@one_blas_thread
def compare(call: CompareCall) -> Comparison:
    """Map the deformation between two scans: `parameterize` the earlier, `fit` both, and `difference` them.

    Either may be a DEM or a design mesh instead, and `earlier` may be "plane", "level", "plumb" or "cylinder".
    With "toe", each of the `areas` is a pile that is measured above a base spanned from its boundary.
    `write_aligned` also writes the later scan in the earlier's coordinates: True as aligned.laz in `out`, or to a path.
    """
    pairing = Pairing(call.earlier, call.later, settings := Settings.of(call))
    destination = Destination(call.out, {**COMPARISON_FILES, **optional_files(settings, call.out)}, Job.of(call))
    aligned = destination.optional_file("aligned.laz", call.write_aligned)
    files = {aligned: pairing.later_file()} if aligned else {}
    fitting, comparing, writing = Progress(call.progress).split(13, 4, 3 if call.out else 0.01)
    first, second, annexes, form = pairing(fitting, call.executor)
    fitted, doubt = (form.form, form.doubt) if form else (None, None)
    result = annexes.joined(pairing.judging(first, second, comparing, fitted, call.executor, doubt))
    more = {
        path: partial(write_aligned_scan, each, result.whole_alignment, result.site, writing)
        for path, each in files.items()
    }
    destination.write(result, writing, more)
    return result
