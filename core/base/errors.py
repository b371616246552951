"""The package's exceptions."""


class SplineDeformError(Exception):
    """A problem with the user's input. The message names the file and the cause."""


class NoOverlap(SplineDeformError):  # noqa: N818
    """Two epochs, or their stable parts, share too little to be compared."""


class CroppedAway(SplineDeformError):  # noqa: N818
    """The polygons in plan leave nothing of a cloud."""


class Cancelled(Exception):  # noqa: N818
    """Raised by a progress callback to stop the work."""
