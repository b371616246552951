"""What a report keeps of itself, so that the next one can say what is new since."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from .limit_words import stated_limits
from .numbers import figure, with_bar, within
from .registration_words import basis_sentence
from .summaries import EARTHWORKS, Summary, standing_findings
from .wording import Wording, listed

_VERDICTS = {"moved": "a {}", "offset": "a difference of the scans as a whole", "none": "no {}"}
#: So many zones are remembered, and so many new ones are named.
REMEMBERED, NAMED = 200, 3


def digest(summary: Summary) -> Summary:
    """A page without a verdict of its own keeps only where its site is."""
    kept = {"centre": summary["sheets"][0]["centre"], "size": max(summary["extent_m"])}
    if "inconclusive" not in summary:
        return kept
    words, epochs = Wording(summary), summary.get("epochs") or [summary["earlier"], summary["later"]]
    peak = max(_findings(summary), key=lambda each: abs(each["peak_m"]), default=None)
    largest = f"{within(peak['peak_m'], peak['peak_lod95_m'], True)} mm" if peak else "none"
    limits = stated_limits(summary)
    volume = summary["piles"] if summary.get("piles") else epochs[-1] if "epochs" in summary else summary
    sizes: list[Any] = [volume.get(f"net_{key}", volume.get(key)) for key in ("volume_m3", "volume_lod95_m3")]
    return kept | {
        "surveys": [[each["sha256"], each.get("date") or each["file"]] for each in epochs],
        "facts": {
            "The limits": limits or "none",
            "The limit state": _state(summary["present_state"]) if limits else None,
            "The result": _VERDICTS[summary["verdict"]].format(words.noun),
            "The largest change": None if summary["subject"] == "stockpiles" else largest,
            "The net volume": f"{with_bar(*sizes)} m³" if summary["subject"] in EARTHWORKS else None,
            "The missing surface": f"{figure(summary['missing_area_m2'])} m²",
            "The number of dismissed findings": str(len(summary["dismissed"])),
            **{
                f"The state of {x['name']}": _state(x.get("present_state", x["limit_reached"]))
                for x in summary["named_areas"]
                if limits
            },
        },
        "basis": None if "epochs" in summary else basis_sentence(summary).partition(".")[0],
        "findings": [[x["x"], x["y"], x["z"], x["area_m2"], x["peak_m"] > 0] for x in _findings(summary)[:REMEMBERED]],
    }


def _state(state: str) -> str:
    return "within the limits" if state == "none" else state


def _findings(summary: Summary) -> list[Summary]:
    if summary["subject"] == "stockpiles":
        return []
    if peak := summary.get("peak"):
        return [
            peak
            | {
                "peak_m": peak["length_m"],
                "peak_lod95_m": peak["length_lod95_m"],
                "area_m2": summary["measured_area_m2"],
            }
        ]
    return standing_findings(summary)


def is_same_site(old: Summary, summary: Summary) -> bool:
    return math.dist(old["centre"], summary["sheets"][0]["centre"]) < max(old["size"], *summary["extent_m"])


def news(old: Summary, summary: Summary) -> list[str]:
    """The sentences on what differs from an `old` digest. Without figures on both sides, there are none."""
    new = digest(summary)
    if "facts" not in old or "facts" not in new:
        return []
    return list(_differences(old, new, summary)) or ["The surveys and the findings are the same."]


def _differences(old: Summary, new: Summary, summary: Summary) -> Iterator[str]:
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

    def is_near(one: list, other: list) -> bool:
        return one[4] == other[4] and math.dist(one[:3], other[:3]) <= math.sqrt(max(one[3], other[3]))

    words, rows = Wording(summary), zip(new["findings"], _findings(summary))
    fresh = [row for own, row in rows if not any(is_near(own, each) for each in old["findings"])]
    for row in sorted(fresh, key=lambda each: -abs(each["peak_m"]))[:NAMED]:
        yield f"New is {words.amount(row, row['peak_m'], row['peak_lod95_m'])} {words.place(row)}."
    if len(fresh) > NAMED:
        yield f"In all, {len(fresh)} findings are new."
    if gone := sum(not any(is_near(own, each) for each in new["findings"]) for own in old["findings"]):
        yield f"{'One' if gone == 1 else gone} of its findings {'is' if gone == 1 else 'are'} no longer listed."
