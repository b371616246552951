"""All that an alignment did to the later scan, from its file's coordinates to those of the earlier."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ..base.arrays import Array
from ..base.poses import carried, pose_of, posed, rotation_of
from .distortion import Distortion


@dataclass(frozen=True, eq=False)
class Alignment:
    """Matrices are 4 x 4, on coordinates in metres.

    The later scan was brought to the site by the pose `before`, where it was freed of any dome of its `distortion`
    and moved by the last `step`. `after` takes the site to the earlier file. The `covariance` is that of three shifts
    of the site's `centre` and of three small rotations about it, on the site's axes. The columns of `loose` are the
    combinations of those six that the stable part does not fix.
    """

    step: Array
    centre: Array
    covariance: Array
    loose: Array
    distortion: Distortion
    before: Array = field(default_factory=lambda: np.eye(4))
    after: Array = field(default_factory=lambda: np.eye(4))

    @property
    def matrix(self) -> Array:
        """All of it but a dome."""
        return self.after @ self.step @ self.before

    def in_units(self, units: Array) -> Array:
        """The matrix on coordinates that have these metres to their unit."""
        to_metres = np.diag([*units, 1])
        return np.linalg.solve(to_metres, self.matrix @ to_metres)

    def applied(self, points: Array) -> Array:
        """Points of the later file, shape (n, 3), in the coordinates of the earlier."""
        points, values = posed(points, self.before), self.distortion.values
        dome = replace(self.distortion, values=values * (np.arange(len(values)) > 0))
        return posed(points - dome.at(points), self.after @ self.step)

    @property
    def point(self) -> tuple[Array, Array]:
        """The centre, in the earlier file and in the later."""
        return posed(self.centre, self.after), posed(self.centre, np.linalg.inv(self.step @ self.before))

    @property
    def angles(self) -> Array:
        """Radians about east, north and the vertical, anticlockwise. That about the vertical comes first, east last."""
        return rotation_of(self.matrix).as_euler("zyx")[::-1]

    @property
    def to_earlier(self) -> Array:
        """What takes three shifts and three rotations from the site's axes to those of the earlier file."""
        return np.kron(np.eye(2), self.after[:3, :3])

    def continued(self, shift: Array, turn: Array, centre: Array, covariance: Array) -> Alignment:
        """With a further motion undone. A loose direction that it fixes better than the prior did is loose no more."""
        covariance, duals = carried(covariance, self.centre - centre), np.linalg.pinv(self.loose)
        prior, shown = (np.einsum("ki,ij,kj->k", duals, each, duals) for each in (self.covariance, covariance))
        now_fixed = self.loose * np.sqrt(np.maximum(prior - shown, 0))
        return replace(
            self,
            step=np.linalg.solve(pose_of(shift, turn, centre), self.step),
            covariance=self.covariance - now_fixed @ now_fixed.T,
            loose=self.loose[:, shown >= prior],
        )
