"""Whether two scans are in one frame as they are given.

The registration as given is evidence. So it stands unless another pose is clearly better, and what that pose gains
cannot be a change of the site.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..base.arrays import Array, rms
from ..base.poses import motion_of, pose_of
from ..base.progress import Progress
from ..frames.plane import UP, dot
from .agreement import LEAD, WIDER, Agreement
from .matching import LOCKING, REFINING
from .placing import ROUGHLY, Found, Placing

#: The scans are in one frame if they agree closely on surface that shows a shift in any direction by this share.
FIRM = 0.02
#: So they are if they agree closely on the first share of one of them, and less than the second contradicts that.
MOST, LITTLE = 0.6, 0.01
#: A part that agrees closely is no chance if it is this share of the site.
SOME = 0.05
#: A start is nearly right if it is turned by less than so many degrees, and shifted by less than this share of the
#: site's radius or so many metres.
TURNED, NEAR, NEAR_METRES = 5.0, 0.15, 0.3
#: No site turns by so many degrees together with its outline.
SWUNG = 1.0
#: Two scans show the same surface if they cover this share of each other, and none if less than that share matches.
SAME_SURFACE, SHARED = 0.8, 0.1


def misplaced(placing: Placing, progress: Progress) -> Found | None:
    """What a search found, if the scans are not in one frame."""
    given = placing.agreement(np.eye(4))
    if is_plainly_right(given):
        return None
    found = _better_than(given, placing, progress)
    if found and found.best and not is_turned(found.best.pose, SWUNG) and found.best.outline < given.outline:
        return replace(found, slid=_lie_over_each_other(placing))
    return found


def _better_than(given: Agreement, placing: Placing, progress: Progress) -> Found | None:
    start = max(given, _nearly_right(placing) or given, key=lambda each: (each.share("close"), each.merit))
    if not (_mostly_agrees(start) or _cannot_be_overruled(placing, start)):
        found = placing.search(progress)
        best, heading_holds = found.best, given.share("upright") > SOME
        apart = best and placing.differ(best.pose, start.pose) and not (heading_holds and is_turned(best.pose))
        if apart and _overrules(placing, found, start):
            return found
        if start.share("matched") <= SHARED * start.share("covered") and not _lie_over_each_other(placing):
            return Found(None)
    (across, along), turned = map(rms, _motion(placing, start.pose)), is_turned(start.pose, SWUNG)
    if not ((along > 2 * placing.target.spacing or (turned and across > NEAR_METRES)) and start.beats(given)):
        return None
    swung = turned and start.firmness() > FIRM and start.outline > given.outline
    return Found(start) if swung or _only_fit(start, given) else None


def is_plainly_right(agreement: Agreement) -> bool:
    """Whether a pose that was not fitted needs no search."""
    return agreement.firmness("close") > FIRM or _mostly_agrees(agreement)


def _mostly_agrees(agreement: Agreement) -> bool:
    """Whether the scans agree so well that no other pose need be sought."""
    most = max(float(each.close.mean()) for each in agreement.sides)
    return most > MOST and agreement.share("contradicted") < LITTLE


def is_turned(pose: Array, degrees: float = TURNED) -> bool:
    return math.degrees(np.linalg.norm(motion_of(pose, np.zeros(3))[1])) > degrees


def _nearly_right(placing: Placing) -> Agreement | None:
    """The pose that the registration as given leads to, if that is near.

    So is one that only lifts a surface off itself, however far, as another height datum does.
    """
    pose = placing.rough.closest(np.eye(4), replace(ROUGHLY, least=REFINING.least, reach=math.inf))
    pose = None if pose is None else placing.matching.closest(pose, replace(LOCKING, least=REFINING.least))
    if pose is None or is_turned(pose):
        return None
    near, (across, along) = placing.agreement(pose), map(rms, _motion(placing, pose))
    lifted = along < across / 2 and near.share("covered") > SAME_SURFACE
    return near if lifted or math.hypot(across, along) < max(NEAR * placing.matching.lever, NEAR_METRES) else None


def _lie_over_each_other(placing: Placing) -> bool:
    """Whether most of one scan faces a like surface of the other, at any distance. All of it may have changed."""
    both = placing.rough, replace(placing, target=placing.source, source=placing.target).rough
    return any(len(each.at(np.eye(4)).gap) > len(each.source) / 2 for each in both)


def _motion(placing: Placing, pose: Array) -> tuple[Array, Array]:
    """How far a pose moves the facets across their surface, and along it."""
    moves = placing.matching.moves(np.eye(4), pose)
    across = dot(moves, placing.matching.source.normals)
    return across, np.sqrt(np.maximum(dot(moves, moves) - across**2, 0))


def _only_fit(other: Agreement, given: Agreement) -> bool:
    """Whether the scans mostly agree closely under another pose, while no part of the site holds as given."""
    mostly = other.share("close") > other.share("covered") / 2
    return mostly and given.share("holding") < SOME and given.votes(other)[0] < LEAD


def _is_round(placing: Placing, start: Agreement) -> bool:
    """Whether the outlines of the scans fit as well after a turn."""
    turn = pose_of(np.zeros(3), UP, np.median(placing.target.centres, axis=0))
    return placing.agreement(turn @ start.pose).outline > start.outline - 2 * WIDER


def _cannot_be_overruled(placing: Placing, start: Agreement) -> bool:
    """Whether a part of the site holds within outlines that are the same, so that a search would be in vain."""
    return start.outline > 1 - WIDER and start.share("holding") >= SOME and not _is_round(placing, start)


def _overrules(placing: Placing, found: Found, start: Agreement) -> bool:
    """Whether the best pose shows that the start is wrong.

    A heap that was moved, or a quarry face that retreated, is matched by some pose too. But that pose takes the
    outlines of the scans apart, where an error of the frame would have it bring them together. Round outlines say
    nothing of a turn. Outlines that do not fit as given lend a start no support, and only a pose without a rival can
    overrule those that do.
    """
    best = found.best
    if best is None:
        return False
    small_overlap = found.rival is not None and start.merit > 0
    if not (best.beats(start) or (start.share("matched") < best.share("matched") / 2 and not small_overlap)):
        return False
    if best.outline > start.outline + WIDER:
        return is_turned(best.pose) or start.votes(best)[0] < LEAD
    if is_turned(best.pose) and start.merit < 0 and start.outline < SAME_SURFACE:
        return True
    if found.rival:
        return start.share("covered") < SHARED and not _lie_over_each_other(placing)
    round_outlines = best.outline > start.outline - 2 * WIDER and _is_round(placing, start)
    return _only_fit(best, start) or (is_turned(best.pose) and round_outlines)
