"""The search for the one pose under which two scans agree."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.progress import Progress
from ..sites.facets import Facets
from .agreement import CONTRADICTION, LEAD, REACH, WIDER, Agreement, Witnesses
from .matching import LOCKING, Matching, Pace
from .proposals import proposed_poses

#: So many poses are proposed and roughly fitted, and so many of the best are fitted closely.
PROPOSED, SHORTLISTED = 64, 12
#: A rough fit and a close one take so many facets.
ROUGH, CLOSE = 300, 1500
ROUGHLY = Pace(8, 0.5, 0.01, 12, 0.95)
#: Two poses are the same if they are less than so many facets apart.
SAME = 2.5
#: The best pose is also tried so many facets further on, along so many of the directions that it fixes least.
SLIDE, WEAKEST = 6.0, 3
#: A rival has to be beaten if it matches this share of what the best pose matches; or half, if it is a quarter as firm.
SERIOUS = 0.9
#: A pose under which they agree closely on this share is a rival, if it alone makes their outlines the same.
NEARLY_ALL = 0.75


@dataclass(frozen=True, eq=False)
class Found:
    """The `best` pose, if any fits, and a `rival` that fits nearly as well, if there is one.

    The surface may have `slid` within the outlines of the scans, as a glacier does.
    """

    best: Agreement | None
    rival: Agreement | None = None
    slid: bool = False

    @property
    def pose(self) -> Array | None:
        """The pose, if there is just one."""
        return self.best.pose if self.best and not self.rival else None


@dataclass(frozen=True, eq=False)
class Placing:
    """The flat facets of two scans. A pose takes the source, which may have a `distortion`, to the target."""

    target: Facets
    source: Facets
    distortion: str = "none"

    @cached_property
    def matching(self) -> Matching:
        return Matching(self.target, self.source.some(CLOSE), distortion=self.distortion)

    @cached_property
    def rough(self) -> Matching:
        return Matching(self.target, self.source.some(ROUGH))

    @cached_property
    def _witnesses(self) -> tuple[Witnesses, Witnesses]:
        return Witnesses.of(self.target), Witnesses.of(self.source)

    def agreement(self, pose: Array) -> Agreement:
        return Agreement.of(*self._witnesses, pose, self.distortion == "dome")

    def differ(self, first: Array, second: Array) -> bool:
        return self.matching.apart(first, second) > SAME * self.target.spacing

    def search(self, progress: Progress) -> Found:
        """The pose that the witnesses prefer, among the proposed ones and those that lie beside the best."""
        poses, best = self._locked(self._shortlist(progress), [], progress), None
        for _ in range(3):
            if (leader := _leader(poses)) is best or leader is None:
                break
            best, poses = leader, self._locked(self._slid(leader.pose), poses, progress)
        rivals = (each for each in _by_merit(poses) if best and each is not best and self._is_rival(each, best))
        return Found(best, next(rivals, None))

    def _is_rival(self, other: Agreement, best: Agreement) -> bool:
        """A pose that is a lesser coincidence than the best is no rival, unless the witnesses lean towards it.

        One that lies close to the best leaves only small gaps, so less of a lead is asked. A van that was parked
        further along a plain wall wins all the votes, but leaves the ends of the wall apart.
        """
        if other.share("close") > NEARLY_ALL and other.outline > max(1 - WIDER, best.outline + WIDER):
            return True
        serious = 0.5 if other.firmness() > best.firmness() / 4 else SERIOUS
        if other.share("matched") > serious * best.share("matched"):
            apart = self.matching.apart(other.pose, best.pose) / self.target.spacing
            return not best.beats(other, LEAD * min(apart / REACH, 1))
        own, against = other.votes(best)
        return own > against + LEAD / 2

    def _shortlist(self, progress: Progress) -> list[Array]:
        scored = []
        target, source = Witnesses.of(self.target, ROUGH), Witnesses.of(self.source, ROUGH)
        for start in proposed_poses(self.target, self.source, PROPOSED, progress):
            progress()
            if (pose := self.rough.closest(start, ROUGHLY)) is not None:
                scored.append(Agreement.of(target, source, pose))
        poses: list[Array] = []
        # Contradictions count double here, or plain surfaces that merely overlap more would fill the list.
        for each in sorted(scored, key=lambda each: CONTRADICTION * each.share("contradicted") - each.merit):
            if len(poses) < SHORTLISTED and all(self.differ(each.pose, other) for other in poses):
                poses.append(each.pose)
        return poses

    def _locked(self, starts: list[Array], known: list[Agreement], progress: Progress) -> list[Agreement]:
        """The known poses, and the new ones that the starts lead to."""
        known = list(known)
        for start in starts:
            progress()
            pose = self.matching.closest(start, LOCKING)
            if pose is not None and all(self.differ(pose, each.pose) for each in known):
                known.append(self.agreement(pose))
        return known

    def _slid(self, pose: Array) -> list[Array]:
        terms = self.matching.at(pose, LOCKING.reach).terms[:, :6]
        weakest = np.linalg.eigh(terms.T @ terms)[1].T[:WEAKEST] * SLIDE * self.target.spacing
        return [self.matching.stepped(pose, sign * each) for each in weakest for sign in (1, -1)]


def _by_merit(poses: list[Agreement]) -> list[Agreement]:
    return sorted(poses, key=lambda each: -each.merit)


def _leader(poses: list[Agreement]) -> Agreement | None:
    """Each pose that fits takes the lead in turn, if it beats the leader."""
    leader = None
    for each in _by_merit(poses):
        if each.fits and (leader is None or each.beats(leader)):
            leader = each
    return leader
