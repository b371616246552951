"""A decoded point cloud and its coordinate system."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from .arrays import Array, distinct
from .poses import posed
from .progress import Progress
from .store import Store


@dataclass(frozen=True)
class Reference:
    """A coordinate system: its WKT (empty for a local grid) and its units in metres.

    The `vertical_unit` is negative if z counts depths. `height_datum` names the height datum of a local grid, which has
    no WKT to hold it.
    """

    wkt: str = ""
    horizontal_unit: float = 1.0
    vertical_unit: float = 1.0
    height_datum: str = ""

    @property
    def units(self) -> Array:
        """Metres per unit of x, y and z."""
        return np.array([self.horizontal_unit, self.horizontal_unit, self.vertical_unit])


ALL_POINTS = "all points"
GROUND_POINTS = "ground points (class 2), since the ground is classified"


@dataclass(frozen=True)
class Source:
    """Where a cloud came from, for messages and reports.

    `steps` are those in metres to which the file rounds x, y and z. `selection` and `outlines` say in
    words which classes and areas were used, and `sha256` identifies the bytes of its files. `left_out` counts,
    for each reason, the stored points that are not in the cloud. The `kind` is scan, dem, mesh for one that stands
    for a survey, design or form.
    """

    name: str
    steps: tuple[float, ...] = (0.0, 0.0, 0.0)
    selection: str = ALL_POINTS
    sha256: str = ""
    outlines: str = ""
    left_out: dict[str, int] = field(default_factory=dict)
    kind: str = "scan"

    @property
    def exact(self) -> bool:
        return self.kind in ("design", "form")

    def resolution(self, normals: Array) -> float:
        """The step of the rounding along these unit normals, shape (n, 3)."""
        return float(np.sqrt(np.mean(normals**2, axis=0) @ np.square(self.steps)))


@dataclass(frozen=True)
class Cloud:
    """Points in metres, in chunks of shape (3, n), and the scanner's `viewpoints` if the file has them.

    `stations` lists the chunks of each station or flight strip, if the files tell them apart.
    """

    points: Store
    reference: Reference
    source: Source
    viewpoints: Array = field(default_factory=lambda: np.zeros((0, 3)))
    stations: tuple[tuple[int, ...], ...] = ()

    def station(self, number: int) -> Cloud:
        return replace(self, points=self.points.view(self.stations[number]), stations=())

    def moved(self, pose: Array) -> Cloud:
        """The cloud after the motion of a 4 x 4 matrix."""
        store = Store()
        for chunk in self.points.chunks:
            store.append(chunk, posed(self.points[chunk].T, pose).T.copy())
        return replace(self, points=store, viewpoints=posed(self.viewpoints, pose))

    def sample(self, count: int, progress: Progress | None = None) -> Array:
        """At most `count` points, shape (n, 3), in random order. The same cloud gives the same ones.

        `progress` is only given chances to cancel.
        """
        total = self.points.count
        rng = np.random.default_rng(0)
        wanted = np.arange(total) if total <= count else distinct(rng.integers(total, size=count))
        picked, start = np.empty((len(wanted), 3)), 0
        for chunk in self.points.chunks:
            if progress:
                progress()
            xyz = self.points[chunk]
            first, last = np.searchsorted(wanted, [start, start + xyz.shape[1]])
            picked[first:last] = xyz.take(wanted[first:last] - start, axis=1).T
            start += xyz.shape[1]
        return picked.take(rng.permutation(len(wanted)), axis=0)
