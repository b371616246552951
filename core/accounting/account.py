"""The account of a pair of scans: everything that one of them shows and the other does not."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..base.arrays import Array
from ..base.progress import Progress, together
from ..base.sheets import is_member
from ..cells.observations import Observations
from ..epochs.surface import Surface
from .closing import bridged, closed
from .displaced import Displaced, displaced_between
from .earthworks import levelled
from .objects import EPOCHS, SiteObject, objects_between
from .patches import ABSENT, Patch, patches_of
from .unmatched import Unmatched


@dataclass(frozen=True, eq=False)
class Account:
    """The `missing` patches are those of the earlier scan, and the `new` ones those of the later.

    `shadows` is the area, in square metres, of the earlier surface that is hidden later or too small to list.
    """

    objects: list[SiteObject] = field(default_factory=list)
    displaced: list[Displaced] = field(default_factory=list)
    missing: list[Patch] = field(default_factory=list)
    new: list[Patch] = field(default_factory=list)
    shadows: float = 0.0

    @classmethod
    def of_objects(cls, earlier: Surface, later: Surface) -> Account:
        """The first step, since the cells that objects hide are not measured. The largest object comes first."""
        objects, displaced = objects_between(earlier, later), displaced_between(earlier, later)
        for thing in displaced:
            for name, epoch, own in zip(EPOCHS, (earlier, later), thing.indices):
                whole = SiteObject(name, epoch.facets[own], epoch.owner[own])
                objects = [x for x in objects if x.epoch != name or x.facets.beside(whole.facets).mean() < 0.5]
                objects += [whole] * thing.portable
        return cls(sorted(objects, key=lambda each: -each.facets.areas.sum()), displaced)

    def completed(
        self,
        earlier: Surface,
        later: Surface,
        observations: Mapping[str, Observations],
        masked: Mapping[str, Array],
        hidden: Mapping[str, Array],
        progress: Progress,
    ) -> tuple[Account, dict[str, Observations]]:
        """With what the `observations` and the user's masks leave over; and those, with their gaps closed.

        The `hidden` cells are those under a mask or an object.
        """
        epochs, frames, observed = (earlier, later), earlier.site.sheets, dict(observations)
        spacing = earlier.facets.spacing
        objects = [[each for each in self.objects if each.epoch == name] for name in EPOCHS]
        settled = {
            name: np.zeros(frame.grid.shape, dtype=bool) | masked.get(name, False) for name, frame in frames.items()
        }
        settled |= {name: settled[name] | each.measured for name, each in observed.items()}
        # A member that was measured far from its old place is accounted for.
        names = [x for x in earlier.sheets if not (is_member(x) and x in observed and observed[x].deep(spacing).any())]
        left = together(
            *(lambda k=k: Unmatched.of(epochs[k], epochs[1 - k], names, settled, objects[k]) for k in (0, 1))
        )
        surfaces = [name for name in observed if not is_member(name)]
        for name in surfaces:
            left = [each.outside(frames[name], observed[name]) for each in left]
        for name in surfaces:
            for k, sign in ((0, -1), (1, 1)):
                progress()
                found = closed(observed[name], epochs[1 - k].sheets[name], epochs[k].sheets[name], left[k], sign)
                if found is not observed[name]:
                    observed[name], left = found, [each.outside(frames[name], found) for each in left]
            observed[name] = bridged(observed[name], spacing).without(hidden[name])
        observed, left = levelled(earlier, later, observed, left)
        (missing, shadows), (new, _) = (
            patches_of(left[k], epochs[k], epochs[1 - k], objects[1 - k], progress) for k in (0, 1)
        )
        displaced = [each for each in self.displaced if not each.left_out(earlier, masked)]
        return replace(self, displaced=displaced, missing=missing, new=new, shadows=shadows), observed

    @property
    def moved(self) -> bool:
        """Whether a surface is known to be gone, or a part of the structure was displaced."""
        return any(each.state == ABSENT for each in self.missing) or any(not each.portable for each in self.displaced)
