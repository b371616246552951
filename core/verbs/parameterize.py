"""The verb `parameterize`."""

from __future__ import annotations

from ..base.blas import one_blas_thread
from ..base.progress import Progress
from ..delivery.destination import Destination
from ..delivery.outputs import FRAME_FILES, write_parameterized
from ..io.clouds import choose_points
from ..requests.calls import ParameterizeCall, verb
from ..requests.fitting import Framing
from ..requests.jobs import Job
from ..requests.reading import CloudReader
from ..requests.settings import Settings
from ..sites.site import Site


@verb(ParameterizeCall)
@one_blas_thread
def parameterize(call: ParameterizeCall) -> Site:
    """Find the sheets of a cloud and their frames: smooth base surfaces on which every point is (u, v, offset).

    `write_cloud` also writes the points with those three: True as parameterized.laz in `out`, or to a path.
    """
    settings = Settings.of(call)
    reading, framing = CloudReader.of(settings), Framing.of(settings)
    destination = Destination(call.out, FRAME_FILES, Job.of(call))
    extra = destination.optional_file("parameterized.laz", call.write_cloud)
    decoding, building, writing = Progress(call.progress).split(2, 2, 3 if call.write_cloud else 0.1)
    points = choose_points([reading(call.cloud, decoding)], framing.takes_ground)[0]
    result = framing(points, building)
    destination.write(
        result, writing, {extra: lambda path: write_parameterized(points, result, path, writing)} if extra else {}
    )
    return result
