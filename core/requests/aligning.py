"""Putting a scan on a site that was found in another: with an alignment, or not at all if it does not belong there."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Optional

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Cloud
from ..base.errors import NoOverlap, SplineDeformError
from ..base.geodata import Polygons
from ..base.poses import motion_of
from ..base.progress import Progress
from ..epochs.strips import off_the_site
from ..epochs.surface import Surface
from ..io.crs import require_same_system
from ..registration.belonging import is_plainly_right, is_turned, misplaced
from ..registration.placing import Found, Placing
from ..registration.pose import corrected_pose, refined_pose
from ..sites.facets import Facets, cloud_facets
from ..sites.site import Site
from .places import facets_within
from .settings import Settings

#: With fewer flat facets, a scan shows too little to be placed.
FEWEST_FACETS = 100
#: `track` takes a shift of up to this share of the site's radius for a movement.
TRACKED = 0.3
NOT_ALIGNED = "A scan can be written aligned only with --align."
#: Reads a cloud again with its polygons in plan applied under a pose, or without them for None.
Rereading = Callable[[Optional[Array]], Cloud]


@dataclass(frozen=True, eq=False)
class Aligning:
    """Whether to `align`, on which `stable` area, and with which `distortion`.

    Without an alignment, a shift of all of a scan by up to `slide` times the site's radius may be a movement.
    """

    align: bool
    stable: Polygons | None
    distortion: str
    slide: float

    @classmethod
    def of(cls, settings: Settings, slide: float = 0.0) -> Aligning:
        """To state the error of a registration is to say that there is one."""
        stable, vouched = settings.stable, settings.registration_error is not None
        area = stable if isinstance(stable, Polygons) else None
        return cls(settings.align, area, settings.distortion, math.inf if vouched else slide)

    def __call__(
        self, cloud: Cloud, site: Site, progress: Progress, reread: Rereading | None = None, later: bool = True
    ) -> tuple[Cloud, Array | None]:
        """The cloud, and the matrix that brings it close to the site if it is to be aligned.

        Polygons in plan mean nothing in another frame, so a cloud that may be in one is read again. Only a `later`
        cloud is moved for a mere error of registration.
        """
        require_same_system(site.reference, cloud.reference, "the frame", cloud.source.name)
        if site.facets is None:
            return cloud, None
        progress(0, "Placing the scan")
        progress = progress.polling
        target, name = site.facets, cloud.source.name
        whole = facets = cloud_facets(cloud, target.spacing, progress)
        clipped, found = bool(cloud.source.outlines), None
        if not (reread and clipped):
            found = self._misplaced(site, target, whole, progress)
        elif not self._agree_as_given(target, facets):
            whole = cloud_facets(reread(None), target.spacing, progress)
            found = self._misplaced(site, target, whole, progress)
        if found and self._agree_as_given(target, _swapped(whole)):
            raise off_the_site(name, swapped=True)
        if not self.align:
            self._require_placed(found, whole, target, name, "Align them with --align")
            return cloud, None
        stable = facets_within(self.stable, site) if self.stable else None
        if found:
            source = whole[whole.flat]
            start = self._only_pose(found, target, source, stable, name, progress)
            pose = refined_pose(start, target, source, stable, self.distortion)
        else:
            pose = corrected_pose(site, facets[facets.flat], stable, self.distortion) if later else np.eye(4)
        return reread(pose) if reread and (found or not clipped) else cloud, pose

    def require_placed(self, surface: Surface) -> None:
        """Refuse a saved surface that does not lie on its site. Its points are gone, so it cannot be fitted again."""
        facets = surface.site.facets
        if facets is not None and not (surface.source.exact or np.array_equal(facets.centres, surface.facets.centres)):
            found = self._misplaced(surface.site, facets, surface.facets, Progress())
            slide = max(self.slide, TRACKED * self.align)
            advice = "Fit its scan again with --align, or give compare the scans"
            replace(self, slide=slide)._require_placed(found, surface.facets, facets, surface.source.name, advice)

    def _misplaced(self, site: Site, target: Facets, source: Facets, progress: Progress) -> Found | None:
        """If the stable area agrees as given, all the rest may have slid."""
        placing = self._placing(target, source)
        found = misplaced(placing, progress) if placing else None
        if found and self.stable and not (found.best and is_turned(found.best.pose)):
            return None if self._agree_as_given(target[facets_within(self.stable, site)], source) else found
        return found

    def _agree_as_given(self, target: Facets, source: Facets) -> bool:
        placing = self._placing(target, source)
        return placing is not None and is_plainly_right(placing.agreement(np.eye(4)))

    def _placing(self, target: Facets, source: Facets) -> Placing | None:
        target, source = target[target.flat], source[source.flat]
        return Placing(target, source, self.distortion) if min(len(target), len(source)) >= FEWEST_FACETS else None

    def _only_pose(
        self, found: Found, target: Facets, source: Facets, stable: Array | None, name: str, progress: Progress
    ) -> Array:
        """The pose of the stable area, if that has one of its own, and otherwise that of the whole site."""
        within = None if stable is None else self._placing(target[stable], source)
        own, whole = within.search(progress).pose if within else None, found.pose
        # The rest of the site may have slid against a stable area, but it has not turned.
        if own is not None and (whole is None or not is_turned(own @ np.linalg.inv(whole))):
            return own
        if whole is not None:
            return whole
        if not (found.best and found.rival):
            raise NoOverlap(
                f"{name} does not overlap the earlier scan at any heading and origin that was tried. Check that both "
                "show the same place in the same units, that they share a third of their surface or more, and that "
                "both are level to within a few degrees. A drone survey may need --distortion dome. If nearly all of "
                "the site has moved, register the scans roughly on targets first."
            )
        other = _in_words(found.rival.pose @ np.linalg.inv(found.best.pose), target)
        raise SplineDeformError(
            f"{name} cannot be aligned, since it fits the earlier scan in more than one way: about as well when "
            f"it is {other}. That is so on a plain tunnel, tank, wall or floor, on a structure that repeats, and where "
            "large parts have moved apart. Include in both scans something lasting that tells the places apart, such "
            "as a portal, a corner or rough ground. Or name a stable area that has such a feature, or register the "
            "scans roughly on targets first. Of the earlier scan, only what any crop polygons leave is used."
            + " A site of a few flat faces also fits at any scale, so try it without a distortion."
            * (self.distortion != "none")
        )

    def _require_placed(self, found: Found | None, source: Facets, target: Facets, name: str, advice: str) -> None:
        if found is None or found.slid:
            return
        vouching = "If they are registered and the site has changed that much, state the registration error."
        if found.best is None:
            if math.isfinite(self.slide):
                raise NoOverlap(
                    f"{name} does not overlap the earlier scan, or shares no surface with it. Check that both show the "
                    f"same place in the same coordinate system. {advice} if they were never registered. {vouching}"
                )
            return
        pose, turned = found.best.pose, is_turned(found.best.pose)
        certain = turned and not found.rival
        shift = np.linalg.norm(motion_of(pose, source.centres.mean(axis=0))[0])
        limit = self.slide * np.linalg.norm(target.centres.std(axis=0))
        if certain or (math.isfinite(limit) and (turned or shift > limit)):
            otherwise = " If all of the surface has slid, use track." * (not turned and not self.slide)
            raise NoOverlap(
                f"{name} does not overlap the earlier scan as it should, so they are not in one frame: the two agree "
                f"when it is {_in_words(pose, source)}. {advice}.{otherwise}" + f" {vouching}" * (not certain)
            )


def require_alignment(settings: Settings) -> None:
    """Refuse a distortion that comes without an alignment."""
    if settings.distortion != "none" and not settings.align:
        raise SplineDeformError("A distortion is removed as a part of the alignment, so it needs --align too.")


def _swapped(facets: Facets) -> Facets:
    """With x and y exchanged. A search might match that mirror image somewhere else."""
    return replace(facets, centres=facets.centres[:, [1, 0, 2]], normals=facets.normals[:, [1, 0, 2]])


def _in_words(pose: Array, facets: Facets) -> str:
    shift, turn = np.linalg.norm(motion_of(pose, facets.centres.mean(axis=0)), axis=1)
    degrees = math.degrees(turn)
    return f"turned by {degrees:.0f} degrees and " * (degrees > 0.5) + f"shifted by {shift:,.1f} m"
