"""Surface that only one scan shows, and whether the other could have seen it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..base.progress import Progress
from ..base.sheets import is_member
from ..epochs.surface import Surface
from ..frames.plane import dot, principal_axes, unit
from ..sites.facets import Facets
from ..sites.objects import BEARING, touching
from ..sites.outline import NO_SHEET
from ..sites.sheets import width_of
from .objects import SiteObject
from .unmatched import Unmatched

#: The other scanner saw through the place, had something else in the way, or does not tell.
ABSENT, HIDDEN, UNKNOWN = "absent", "hidden", "unknown"
MOST_PATCHES = 100
#: Unless it is known to be absent, a patch is a small shadow if it has fewer facets, or is fewer of them wide.
FEWEST_FACETS, NARROWEST = 40, 4.0
#: So it is with less than so many square metres, unless that is more than this share of its sheet.
LEAST_AREA, LEAST_SHARE = 1.0, 0.25
#: One of so many square metres is none, whatever its shape. Nor is most of a member that is so many metres long.
PLAIN, LEAST_LENGTH = 3.0, 2.0
#: A ray that meets a surface at a smaller sine than this may well miss it.
GRAZING = 0.3
#: So many facets of a patch are looked at from the viewpoints, along rays of so many steps.
WITNESSES, RAY_STEPS = 24, 800
#: Within so many metres of a scanner there are only its tripod and its operator.
TRIPOD = 1.0
#: The shadow of an object on the ground is at most so many times its side view.
ON_GROUND = 6.0


@dataclass(frozen=True, eq=False)
class Patch:
    """Connected facets that the other scan lacks, with the name of their `sheet` if they lie on one."""

    sheet: str | None
    facets: Facets
    area: float
    state: str

    @property
    def place(self) -> Array:
        """The world point on the patch that is nearest to its middle, in metres."""
        middle = np.average(self.facets.centres, axis=0, weights=self.facets.areas)
        return self.facets.centres[np.argmin(np.linalg.norm(self.facets.centres - middle, axis=1))]


def patches_of(
    left: Unmatched, own: Surface, other: Surface, objects: Sequence[SiteObject], progress: Progress
) -> tuple[list[Patch], float]:
    """The patches that are worth listing, largest first; and the area of the rest, which is hidden or small.

    The `objects` are those of the `other` epoch.
    """
    frames, patches = own.site.frames, []
    owners = (np.flatnonzero(left.owner == k) for k in np.unique(left.owner))
    parts = [own_ones[each] for own_ones in owners for each in touching(left.facets[own_ones])]
    rest = float(left.facets.areas.sum(dtype=float))
    for part in sorted(parts, key=lambda each: -left.facets.areas[each].sum())[:MOST_PATCHES]:
        progress()
        core, sheet = left.facets[part], int(left.owner[part[0]])
        name, whole = None if sheet == NO_SHEET else frames[sheet].name, own.facets[own.owner == sheet]
        # Its rim is as near to the other scan as a match would be.
        facets = whole[whole.beside(core)] if name else core
        area = float(facets.areas.sum(dtype=float))
        share = area / float(whole.areas.sum()) if name else 0.0
        state = _seen_from(core, own, other, area > PLAIN) if len(other.viewpoints) else UNKNOWN
        if state == UNKNOWN and any(_in_shadow(core, each) for each in objects):
            state = HIDDEN
        if state == ABSENT or (state == UNKNOWN and _is_large(core, area, share, not name or is_member(name))):
            patches.append(Patch(name, facets, area, state))
            rest -= float(core.areas.sum(dtype=float))
    return patches, max(rest, 0.0)


def _is_large(core: Facets, area: float, share: float, slender: bool) -> bool:
    """Whether a patch, which is this `share` of its sheet, is more than a small shadow."""
    if slender and (share > 0.5 or not share) and np.linalg.norm(np.ptp(core.centres, axis=0)) > LEAST_LENGTH:
        return len(core) >= FEWEST_FACETS / 2
    broad = width_of(core) > NARROWEST * np.sqrt(np.median(core.areas))
    return len(core) >= FEWEST_FACETS and (area > PLAIN or (broad and (area > LEAST_AREA or share > LEAST_SHARE)))


def _in_shadow(patch: Facets, thing: SiteObject) -> bool:
    """Whether an object hides a patch wherever the scanner stood: on the ground beside it, or close behind it."""
    (_, _, middle), (length, _, height) = thing.box
    if np.median(np.abs(patch.normals[:, 2])) > BEARING and np.median(patch.centres[:, 2]) < middle:
        beside = thing.facets.tree.query(patch.centres)[0].min() < height / 2
        return bool(beside and patch.areas.sum() < ON_GROUND * length * height)
    axes, centre = principal_axes(patch.centres), patch.centres.mean(axis=0)
    own, before = ((each.centres - centre) @ axes.T for each in (patch, thing.facets))
    covered = np.mean(cKDTree(before[:, :2]).query(own[:, :2])[0] < height / 2) > 0.9
    return bool(covered and np.abs(before[:, 2]).min() < height)


def _seen_from(patch: Facets, own: Surface, other: Surface, large: bool) -> str:
    """Follow rays from the other scan's viewpoints to the first of its surfaces that each one meets.

    A viewpoint may be only near the scanner. So a patch that is not `large` must have hidden what the rays now meet.
    """
    facets, (chosen, ends) = other.facets, patch.sight_lines(other.viewpoints, WITNESSES)
    places, normals, starts = patch.centres[chosen.ravel()], patch.normals[chosen.ravel()], ends.reshape(-1, 3)
    rays, ranges = unit(places - starts), np.linalg.norm(places - starts, axis=1)
    # The steps are short up to the patch, and grow beyond it.
    shares = np.concatenate([np.linspace(0, 1, RAY_STEPS // 2), np.geomspace(1, 8, RAY_STEPS // 2)])
    lengths = np.maximum(ranges[:, None] * shares, TRIPOD)
    reach = np.maximum(0.7 * facets.spacing, np.gradient(lengths, axis=1) / 2)
    distance, met = facets.tree.query(
        starts[:, None] + lengths[..., None] * rays[:, None], distance_upper_bound=max(reach.max(), 4 * facets.spacing)
    )
    hit = distance <= np.maximum(reach, 0.7 * np.sqrt(facets.areas.take(met, mode="clip")))
    met = np.where(hit.any(axis=1), met[np.arange(len(met)), hit.argmax(axis=1)], 0)
    ahead = np.where(normals.any(axis=1)[:, None], normals * np.sign(dot(normals, rays))[:, None], rays)
    depth = dot(facets.centres[met] - places, ahead) * hit.any(axis=1) / facets.spacing
    from_behind = dot(other.site.open_normals(facets.centres[met], other.owner[met]), rays) > 0
    seen = ~from_behind & (dot(ahead, rays) > GRAZING) & (large | ~facets[met].beside(own.facets))
    through, blocked = (each.reshape(chosen.shape) for each in ((depth > 2) & seen, depth < -2))
    return ABSENT if through.any(axis=1).mean() > 0.3 else HIDDEN if blocked.all(axis=1).mean() > 0.7 else UNKNOWN
