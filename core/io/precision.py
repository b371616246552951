"""How finely a file really holds its coordinates, whatever its header says."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError


def decimal_step(xyz: Array) -> float:
    """The last decimal that the coordinates use, or 0 if they use more than six. `xyz` has shape (3, n)."""
    steps = (10.0**-digits for digits in range(1, 7))
    return next((step for step in steps if np.allclose(xyz / step, np.rint(xyz / step), rtol=0, atol=0.01)), 0.0)


def single_precision_steps(xyz: Array, stored_step: Array) -> Array:
    """The step of each axis if the coordinates were once 32-bit numbers, and otherwise zeros.

    Such coordinates lie on the values of that type, and use its last bit. The nodes of a regular grid do not.
    """
    single = xyz.astype(np.float32)
    steps = np.spacing(np.abs(single).max(axis=1)).astype(float)
    coarse = (steps > 4 * stored_step) & (np.ptp(xyz, axis=1) > 0)
    on_values = np.abs(xyz - single).max(axis=1) <= 0.51 * stored_step + 1e-9
    uses_last_bit = (single.view(np.uint32) & 1).any(axis=1)
    return steps * (coarse.any() and bool(np.all((on_values & uses_last_bit)[coarse])))


def true_steps(sample: Array, count: int, stated: Array, units: Array, name: str) -> Array:
    """The steps in metres to which x, y and z are rounded, from a `sample` in metres of a file's `count` points.

    A cloud is refused if single precision has moved its points by more than the distance between them.
    """
    xyz = sample.T / units[:, None]
    stored = np.maximum(stated / units, decimal_step(xyz) * (len(sample) >= 20))
    single = single_precision_steps(xyz, stored) * units
    _, width, length = np.sort(np.ptp(sample, axis=0))
    if len(sample) >= 50 and single.max() > np.sqrt(width * length / count):
        raise SplineDeformError(
            f"The coordinates of {name} have passed through single precision (32-bit numbers), which rounded its "
            f"{('eastings', 'northings', 'heights')[int(single.argmax())]} to {single.max():.3g} m. Export it again "
            "from the original scan, in double precision or with a shift to a local origin."
        )
    return np.maximum(stored * units, single)
