"""The part of a volume's error that comes from the registration, and that the cells therefore share.

A volume is the sum of w d over the cells, with their areas w. Each shared error goes through that sum as what it is:

- A known error k that is still in the values adds the sum of w k, so that a tilt cancels.
- An offset with the covariance C has the variance r' C r, where r is the sum of w times each cell's response to it.
- The misfit is what a rigid motion leaves on the part that the offset was fitted on. Let G be the sum of w times the
  outer products of the responses there, and s the part of r that lies there. Then the share s' G^-1 s / sum w of the
  misfit's variance is in the offset already.
- All other errors are taken to be the same in every cell.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.confidence import Z95
from ..registration.offset import Offset
from ..registration.rigid import RigidModel
from ..registration.squares import LEAST_RESPONSE
from ..splines.grid import pooled
from .budget import Budget, half_width

#: The responses are kept as means over blocks of so many cells a side.
BLOCK = 4


@dataclass(frozen=True, eq=False)
class SharedErrors:
    """The `responses` of each sheet's blocks, the `covariance` of the offset, its `fitted` cells, and G^-1."""

    responses: dict[str, Array]
    covariance: Array
    fitted: Mapping[str, Array]
    inverse: Array

    @classmethod
    def of(cls, model: RigidModel, offset: Offset | None, areas: Mapping[str, Array]) -> SharedErrors:
        """`areas` are those of the measured cells, and 0 elsewhere. If no part is stable, the offset is that of all."""
        terms, responses = len(model.levers), {}
        stable = offset.stable if offset and any(each.any() for each in offset.stable.values()) else None
        fitted, products, total = (
            stable or {name: each > 0 for name, each in areas.items()},
            np.zeros((terms,) * 2),
            0.0,
        )
        for name, area in areas.items():
            known = (area > 0).astype(np.float32)
            sums = [pooled(model.responses[name][..., k] * known, BLOCK) for k in range(terms)]
            responses[name] = np.stack(sums, axis=2) / np.maximum(pooled(known, BLOCK), 1)[..., None]
            rows, weights = responses[name].reshape(-1, terms), pooled(area * fitted[name], BLOCK).ravel().astype(float)
            products, total = products + rows.T * weights @ rows, total + float(weights.sum())
        inverse = np.linalg.inv(products + (LEAST_RESPONSE**2 * total + 1e-12) * np.eye(terms))
        return cls(responses, offset.motion.covariance if offset else 0 * products, fitted, inverse)

    def deviation(self, parts: Mapping[str, tuple[Budget, Array, Array]]) -> float:
        """The standard deviation that gives a volume its interval. Each sheet has its budget, cells and their areas."""
        whole, fitted = np.zeros((2, len(self.inverse)))
        area = kept = misfit = alike = stated = 0.0
        for name, (budget, cells, areas) in parts.items():
            row, size, responses = cells // budget.noise.shape[1], float(areas.sum()), self.responses[name]
            block = row // BLOCK * responses.shape[1] + (cells - row * budget.noise.shape[1]) // BLOCK
            sums = [np.bincount(block, each) for each in (areas, areas * self.fitted[name].take(cells))]
            used = np.flatnonzero(sums[0])
            effects = np.take(sums, used, axis=1) @ responses.reshape(-1, len(whole)).take(used, axis=0)
            whole, fitted = whole + effects[0], fitted + effects[1]
            area, misfit = area + size, misfit + size * math.sqrt(budget.misfit)
            kept += float(areas @ np.broadcast_to(budget.kept, budget.noise.shape).take(cells))
            alike += float(areas @ np.sqrt(budget.scan.take(cells) + budget.stations))
            stated += size * math.sqrt(budget.stated)
        left = max(1 - float(fitted @ self.inverse @ fitted) / area, 0) if area else 0.0
        variance = max(float(whole @ self.covariance @ whole), stated**2) + left * misfit**2 + alike**2
        return float(half_width(np.float64(abs(kept)), np.sqrt(variance))) / Z95
