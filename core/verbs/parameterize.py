"""The verb `parameterize`."""

from __future__ import annotations

from ..base.blas import one_blas_thread
from ..base.progress import Callback, Progress
from ..delivery.destination import Destination
from ..delivery.outputs import FRAME_FILES, write_parameterized
from ..io.clouds import choose_points
from ..requests.jobs import Job
from ..requests.settings import Area, PathLike
from ..requests.steps import Classes, CloudReader, FrameLike, Framing, Viewpoints
from ..sites.site import Site


@one_blas_thread
def parameterize(
    cloud: PathLike,
    out: PathLike | None = None,
    *,
    frame: FrameLike = "auto",
    viewpoint: Viewpoints = None,
    direction: str = "normal",
    classes: Classes = None,
    crop: Area = None,
    exclude: Area = None,
    crs: str | None = None,
    write_cloud: PathLike | bool = False,
    progress: Callback | None = None,
) -> Site:
    """Find the sheets of a cloud and their frames: smooth base surfaces on which every point is (u, v, offset).

    `write_cloud` also writes the points with those three: True as parameterized.laz in `out`, or to a path.
    """
    arguments = dict(locals())
    reading, framing = CloudReader.of(classes, crop, exclude, crs), Framing.of(frame, viewpoint, direction)
    destination = Destination(out, FRAME_FILES, Job("parameterize", arguments))
    extra = destination.optional_file("parameterized.laz", write_cloud)
    decoding, building, writing = Progress(progress).split(2, 2, 3 if write_cloud else 0.1)
    points = choose_points([reading(cloud, decoding)], framing.takes_ground)[0]
    result = framing(points, building)
    destination.write(
        result, writing, {extra: lambda path: write_parameterized(points, result, path, writing)} if extra else {}
    )
    return result
