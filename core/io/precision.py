"""How finely a file really holds its coordinates, whatever its header says."""

from __future__ import annotations

import re

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError

#: A design that is rounded more coarsely than this, in its own unit, is not exact.
COARSEST = 0.002


def decimal_step(xyz: Array) -> float:
    """The last decimal that the coordinates use, or 0 if they use more than six. `xyz` has shape (3, n)."""
    steps = (10.0**-digits for digits in range(1, 7))
    return next((step for step in steps if np.allclose(xyz / step, np.rint(xyz / step), rtol=0, atol=0.01)), 0.0)


def single_precision_steps(xyz: Array, stored_step: Array, margin: float = 4) -> Array:
    """The step of each axis if the coordinates were once 32-bit numbers, and otherwise zeros.

    Such coordinates lie on the values of that type, and use its last bit. The nodes of a regular grid do not.
    That shows on an axis whose values are `margin` times as far apart as the step in which they are stored.
    """
    single = xyz.astype(np.float32)
    steps = np.spacing(np.abs(single).max(axis=1)).astype(float)
    coarse = (steps > margin * stored_step) & (np.ptp(xyz, axis=1) > 0)
    on_values = np.abs(xyz - single).max(axis=1) <= 0.51 * stored_step + 1e-9
    uses_last_bit = (single.view(np.uint32) & 1).any(axis=1)
    return steps * (coarse.any() and bool(np.all((on_values & uses_last_bit)[coarse])))


def true_steps(sample: Array, count: int, stated: Array, units: Array, name: str) -> Array:
    """The steps in metres to which x, y and z are rounded, from a `sample` in metres of a file's `count` points.

    A cloud is refused if single precision has moved its points by more than the distance between them.
    """
    xyz, units = sample.T / units[:, None], np.abs(units)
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


def require_exact(corners: Array, name: str, text: str | None = None, single: bool = False) -> None:
    """Refuse a design whose coordinates have too few digits. Its file may be a `text`, or in `single` precision."""
    xyz = corners.reshape(-1, 3)
    xyz = xyz[:: len(xyz) // 3001 + 1].T
    xyz = xyz[:, np.isfinite(xyz).all(axis=0)]
    if np.spacing(np.float32(np.abs(xyz).max(initial=0))) <= COARSEST / 100:
        return
    steps, decimals = np.spacing(np.abs(xyz).max(axis=1).astype(np.float32)), np.array([*map(decimal_step, xyz)])
    nearest = xyz.astype(np.float32)
    stored = nearest.astype(float) if np.array_equal(nearest.astype(str).astype(float), xyz) else xyz
    # Round coordinates are values of any type, so they tell nothing.
    coarse = steps > COARSEST
    shows = (
        coarse.any()
        and np.all((decimals < steps)[coarse])
        and single_precision_steps(stored[coarse], decimals[coarse], 1).any()
    )
    causes = {"single precision (32-bit numbers)": float(steps.max()) * (single or shows)}
    causes["too few digits"] = _last_digit(xyz, text) if text else 0
    for cause, step in causes.items():
        if step > COARSEST:
            raise SplineDeformError(
                f"The coordinates of {name} have been stored with {cause}, which rounds them to {step:.3g} here. "
                "Export the design again from the program that made it, as LandXML, DXF or an OBJ with four decimals."
            )


def _last_digit(xyz: Array, text: str) -> float:
    """The coarsest step of coordinates that were written to a few significant digits, or 0.

    That shows in an exponent, or in that large and small coordinates all use the same number of digits.
    """
    largest = np.floor(np.log10(np.abs(xyz).max(axis=1) + 1e-9))
    if mantissas := re.findall(r"\s-?\d\.?(\d*)[eE]\+0*[3-9]\s", text[:200_000]):
        return 10.0 ** (largest.max() - max(5, *map(len, mantissas)))
    if re.search(r"\d{5}\.\d{4}", text[:200_000]):
        return 0.0
    varied = [values for each in xyz if len(values := np.unique(each[each != 0])) >= 8]
    for digits in (6, 7, 8) if len(varied) > 1 and len({int(np.log10(abs(x).max())) for x in varied}) > 1 else ():
        counts = [each * 10 ** (digits - 1 - np.floor(np.log10(np.abs(each)))) for each in varied]
        whole = all(np.allclose(each, np.rint(each), rtol=0, atol=1e-4) for each in counts)
        if whole and all(np.mean(np.rint(each) % 10 != 0) > 0.6 for each in counts):
            return 10.0 ** (largest.max() + 1 - digits)
    return 0.0
