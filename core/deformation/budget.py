"""The error budget of one sheet: the named components that the bars, the tests, the zones and the volumes all read."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.confidence import Z90, Z95


@dataclass(frozen=True, eq=False)
class Budget:
    """Each component is a variance in square metres, for each cell or for all alike.

    `noise` is what the smoothing leaves of the noise, with its own error, and `scan` comes from coarse coordinates and
    low clutter. `stations` is the misfit between the stations that is not known place by place, and `misfit` the smooth
    distortion of the whole. `offset` is that of the estimated offset, and `stated` the error that the user stated.
    `kept` is no variance but a length: the known errors of registration that are still in the values.
    """

    noise: Array
    scan: Array
    stations: float = 0.0
    misfit: float = 0.0
    offset: Array | float = 0.0
    stated: float = 0.0
    kept: Array | float = 0.0

    @property
    def relative(self) -> Array:
        """The variance against the stable part that no averaging lowers."""
        return self.scan + np.float32(self.stations + self.misfit) + self.offset

    @property
    def relative_lod95(self) -> Array:
        return Z95 * np.sqrt(self.noise + self.relative)

    @property
    def lod95(self) -> Array:
        """A stated error is that of the offset, so the larger of the two counts."""
        deviation = np.sqrt(self.noise + self.relative + np.maximum(np.float32(self.stated) - self.offset, 0))
        return half_width(np.abs(self.kept), deviation).astype(np.float32)

    @cached_property
    def shared(self) -> Array:
        """The variance of the delivered values that no averaging lowers."""
        return np.maximum((self.lod95 / Z95) ** 2 - self.noise, 0)


def half_width(kept: Array | np.float64, deviation: Array) -> Array:
    """The 95 % quantile of |kept + error|: two-sided if nothing is kept, and one-sided if much is."""
    return kept + deviation * (Z90 + (Z95 - Z90) * np.exp(-3 * kept / np.maximum(deviation, np.float32(1e-15))))
