"""From two fitted epochs to their differences, and on to their change."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from ..accounting.account import Account
from ..accounting.objects import hidden_cells
from ..base.arrays import Array
from ..base.cloud import ALL_POINTS, GROUND_POINTS
from ..base.errors import NoOverlap, SplineDeformError
from ..base.progress import Progress, side_by_side
from ..base.sheets import is_member
from ..cells.layered import layered_cells
from ..cells.observations import FEWEST_CELLS, Observations, no_overlap, observe
from ..epochs.surface import Surface
from ..registration.assumption import Assumption, Mode
from ..registration.ceilings import Ceilings
from ..registration.distortion import SMALLEST_DOME, apparent_dome
from ..registration.rigid import RigidModel
from .biases import bias_variance
from .change import Change, Terms
from .estimation import Differences, estimate_change


def require_comparable(earlier: Surface, later: Surface) -> None:
    names = f"{earlier.source.name} and {later.source.name}"
    if earlier.site.identity != later.site.identity:
        raise SplineDeformError(
            f"{names} were fitted on different frames. Fit the later cloud again, with the earlier surface's "
            "file as its frame (--frame EARLIER.npz)."
        )
    if {earlier.source.selection, later.source.selection} == {ALL_POINTS, GROUND_POINTS}:
        raise SplineDeformError(
            f"Of {names}, one was fitted to its classified ground and the other to all points, which would show "
            "plants as change. Fit both with the same classes (--classes all)."
        )


def _station_offsets(earlier: Surface, later: Surface, name: str) -> Array:
    """What the misfit of the stations adds to the change of each cell of one sheet."""
    nothing = np.zeros(earlier.site.sheets[name].grid.shape, dtype=np.float32)
    return later.stations.offsets.get(name, nothing) - earlier.stations.offsets.get(name, nothing)


def change_between(
    earlier: Surface, later: Surface, terms: Terms, progress: Progress, *, executor: Executor | None = None
) -> tuple[Change, Account]:
    """Difference two epochs on one site. Returns the change, and the account of what only one of them shows.

    With an `executor`, the estimate of each sheet is one of its jobs.
    """
    require_comparable(earlier, later)
    pairing, estimating = progress.split(1, 7)
    pairing(0, "Differencing the cells")
    scans = [each for each in (earlier, later) if not each.source.exact]
    account = Account.of_objects(earlier, later) if len(scans) == 2 else Account()
    pairs = {name: (each, later.sheets[name]) for name, each in earlier.sheets.items() if name in later.sheets}
    masked = terms.masked or {}
    hidden = {name: hidden_cells(account.objects, earlier, name) | masked.get(name, False) for name in pairs}

    def observed(name: str, part: Progress) -> Observations | None:
        try:
            found = observe(*pairs[name], hidden[name], part)
        except NoOverlap:
            part(1)
            return None
        if len(scans) == 2 and not is_member(name):
            found = found.without(layered_cells(earlier, later, name, found))
        return found if np.count_nonzero(found.weight) >= FEWEST_CELLS else None

    found = side_by_side(observed, list(pairs), pairing) if pairs else []
    observations = {name: each for name, each in zip(pairs, found) if each}
    if not observations:
        raise no_overlap(earlier.source.name, later.source.name)
    if len(scans) == 2:
        account, observations = account.completed(earlier, later, observations, masked, hidden, pairing.polling)
    pairs = {name: pairs[name] for name in observations}
    model = RigidModel.of(pairs, {name: each.measured for name, each in observations.items()})
    ceilings = Ceilings.of(scans, observations, terms.assumption.error, model.size)
    stations = {name: _station_offsets(earlier, later, name) for name in pairs}
    if len(scans) == 1:
        terms = replace(terms, assumption=_against_exact(terms.assumption, earlier.source.kind == "form", observations))
    elif terms.assumption.mode is Mode.STATED:  # to vouch for the registration is to vouch for the stations too
        ceilings, stations = replace(ceilings, stations=0.0), {name: 0 * each for name, each in stations.items()}
    differences = Differences(
        pairs,
        {name: each.minus(stations[name]) for name, each in observations.items()},
        stations,
        {name: bias_variance(*pair, model) + (terms.doubt or {}).get(name, 0) for name, pair in pairs.items()},
        model.distorted(pairs, terms.assumption.distortion, ceilings.offset),
        ceilings,
        (earlier.pose, later.pose),
    )
    change = estimate_change(differences, terms, estimating, executor)
    may_be_domed = len(scans) == 2 and change.verdict != "none" and terms.assumption.distortion != "dome"
    return replace(change, dome=_dome_in(change, model)) if may_be_domed else change, account


def _dome_in(change: Change, model: RigidModel) -> float | None:
    """The height of the dome that the map looks like, from a few thousand of its cells."""
    if model.radius < SMALLEST_DOME:
        return None
    skip, rows = sum(np.count_nonzero(each.observations.measured) for each in change.sheets.values()) // 3000 + 1, []
    for name, each in change.sheets.items():
        cells = np.flatnonzero(each.observations.measured)[::skip]
        rows.append([*each.earlier.place_of(cells)[:3], *model.facing(name, cells).T, each.deformation.take(cells)])
    table = np.concatenate(rows, axis=1).T
    return apparent_dome(table[:, :3] - model.centre, table[:, 3:6], table[:, 6], model.radius, change.ceilings.offset)


def _against_exact(assumption: Assumption, form: bool, observations: Mapping[str, Observations]) -> Assumption:
    """A deviation from a design says nothing of the scan's registration, so that is taken to be as good as one point.

    A form is fitted to the scan itself, and has no such error.
    """
    if assumption.area:
        return replace(assumption, mode=Mode.DRAWN if assumption.cells else Mode.BEST_FIT)
    usual = 0.0 if form else min(each.point_noise for each in observations.values())
    return replace(assumption, mode=Mode.STATED, error=usual if assumption.error is None else assumption.error)
