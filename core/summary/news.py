"""What a report keeps of itself, so that the next one can say what is new since."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypedDict

from ..schema.findings import Peaked, Place
from ..schema.unions import AnyArea, Judged, Summary
from . import limit_words
from .findings import standing_findings
from .numbers import figure, with_bar, within
from .registration_words import basis_sentence
from .rows import part
from .terms import EARTHWORKS
from .wording import Wording, listed

_VERDICTS = {"moved": "a {}", "offset": "a difference of the scans as a whole", "none": "no {}"}
#: So many zones are remembered, and so many new ones are named.
REMEMBERED, NAMED = 200, 3


#: The x, y and z of a finding, its area, and whether it is positive.
Mark = tuple[float, float, float, float, bool]


class Digest(TypedDict, total=False):
    """What a report keeps of itself. The `surveys` are checksums with names, and the `facts` are texts by subject."""

    made: str
    report_number: str
    revision: str
    pdf: bool
    centre: list[float]
    size: float
    surveys: list[tuple[str, str]]
    facts: dict[str, str | None]
    basis: str | None
    findings: list[Mark]


class Sequel(TypedDict):
    """The report that another follows, and the `news` since."""

    made: str
    report_number: str
    revision: str
    news: list[str]


def digest(summary: Summary) -> Digest:
    """A page without a verdict of its own keeps only where its site is."""
    kept: Digest = {"centre": summary["sheets"][0]["centre"], "size": max(summary["extent_m"])}
    if "inconclusive" not in summary:
        return kept
    if "epochs" in summary:
        surveys = [(each["sha256"], each["date"]) for each in summary["epochs"]]
    else:
        surveys = [(each["sha256"], each["file"]) for each in (summary["earlier"], summary["later"])]
    peak = max(_findings(summary), key=lambda each: abs(each["peak_m"]), default=None)
    largest = f"{within(peak['peak_m'], peak['peak_lod95_m'], True)} mm" if peak else "none"
    limits = limit_words.stated_limits(summary)
    areas: Sequence[AnyArea] = summary["named_areas"]
    return {
        **kept,
        "surveys": surveys,
        "facts": {
            "The limits": limits or "none",
            "The limit state": _state(summary["present_state"]) if limits else None,
            "The result": _VERDICTS[summary["verdict"]].format(Wording(summary).noun),
            "The largest change": None if summary["subject"] == "stockpiles" else largest,
            "The net volume": _net_volume(summary),
            "The missing surface": f"{figure(summary['missing_area_m2'])} m²",
            "The number of dismissed findings": str(len(summary["dismissed"])),
            **{f"The state of {x['name']}": _state(limit_words.present_state(x)) for x in areas if limits},
        },
        "basis": None if "epochs" in summary else basis_sentence(summary).partition(".")[0],
        "findings": [(x["x"], x["y"], x["z"], x["area_m2"], x["peak_m"] > 0) for x in _findings(summary)[:REMEMBERED]],
    }


def _state(state: str) -> str:
    return "within the limits" if state == "none" else state


def _net_volume(summary: Judged) -> str | None:
    if summary["subject"] not in EARTHWORKS or "bodies" in summary:
        return None
    if "piles" in summary and (piles := summary["piles"]):
        return f"{with_bar(piles['volume_m3'], piles['volume_lod95_m3'])} m³"
    row = summary["epochs"][-1] if "epochs" in summary else summary
    return f"{with_bar(row['net_volume_m3'], row['net_volume_lod95_m3'])} m³"


def _findings(summary: Judged) -> list[Peaked]:
    if summary["subject"] == "stockpiles":
        return []
    if "peak" in summary and (peak := summary["peak"]):
        area, length, lod95 = summary["measured_area_m2"], peak["length_m"], peak["length_lod95_m"]
        return [{**part(peak, Place), "area_m2": area, "peak_m": length, "peak_lod95_m": lod95}]
    return standing_findings(summary)


def _is_same_site(old: Digest, summary: Summary) -> bool:
    return math.dist(old["centre"], summary["sheets"][0]["centre"]) < max(old["size"], *summary["extent_m"])


def _news(old: Digest, summary: Summary) -> list[str]:
    """The sentences on what differs from an `old` digest. Without figures on both sides, there are none."""
    new = digest(summary)
    if "facts" not in old or "inconclusive" not in summary:
        return []
    return list(_differences(old, new, summary)) or ["The surveys and the findings are the same."]


def _differences(old: Digest, new: Digest, summary: Judged) -> Iterator[str]:
    if added := [name for checksum, name in new["surveys"] if checksum not in dict(old["surveys"])]:
        yield (
            f"The {'survey' if len(added) == 1 else 'surveys'} {listed(added)} {'is' if len(added) == 1 else 'are'} "
            "new."
        )
    if old["basis"] and new["basis"] and old["basis"] != new["basis"]:
        yield f"The basis has changed. That report said: {old['basis']}."
    for subject, now in new["facts"].items():
        if now and (before := old["facts"].get(subject)) and before != now:
            yield (
                f"{subject} {'were' if subject == 'The limits' else 'was'} {before}, and "
                f"{'are' if subject == 'The limits' else 'is'} now {now}."
            )

    def is_near(one: Mark, other: Mark) -> bool:
        return one[4] == other[4] and math.dist(one[:3], other[:3]) <= math.sqrt(max(one[3], other[3]))

    words, rows = Wording(summary), zip(new["findings"], _findings(summary))
    fresh = [row for own, row in rows if not any(is_near(own, each) for each in old["findings"])]
    for row in sorted(fresh, key=lambda each: -abs(each["peak_m"]))[:NAMED]:
        yield f"New is {words.amount(row, row['peak_m'], row['peak_lod95_m'])} {words.place(row)}."
    if len(fresh) > NAMED:
        yield f"In all, {len(fresh)} findings are new."
    if gone := sum(not any(is_near(own, each) for each in new["findings"]) for own in old["findings"]):
        yield f"{'One' if gone == 1 else gone} of its findings {'is' if gone == 1 else 'are'} no longer listed."


def since(earlier: Digest | None, summary: Summary) -> Sequel | None:
    """Which report this one follows, and the news. One on another site, or a damaged one, is passed over."""
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        if earlier and _is_same_site(earlier, summary):
            made, number, revision = earlier["made"], earlier["report_number"], earlier["revision"]
            return {"made": made, "report_number": number, "revision": revision, "news": _news(earlier, summary)}
    return None
