"""Every way in which a result's report, its terminal text, its tables and its summary could be at odds."""

import csv
import html
import json
import re

from splinedeform.core.summary.numbers import in_ascii, within

RANKS = {"warning": 1, "alarm": 2}
OPENINGS = {"alarm": "Alarm: ", "warning": "Warning: ", "inconclusive": "Inconclusive: ", "none": "No limit is reached"}
JARGON = r"\b(sheets?|frames?|lod95|None|nan)\b|viewpoint|--\w|To settle it"
NUMBER = r"\d[\d\u202f]*(?:\.\d+)?"


def words(markup):
    markup = re.sub(r"<head>.*?</head>|</?strong>", "", markup, flags=re.DOTALL)
    return re.sub(r"[ \n]+", " ", html.unescape(re.sub(r"<[^>]*>", " ", markup))).strip()


def contradictions(folder, terminal):
    """For a result that was given limits."""
    summary, page = json.loads((folder / "summary.json").read_text()), (folder / "report.html").read_text("utf-8")
    checks = _of_the_page(summary, page, terminal) | _of_the_rows(summary) | _of_the_files(summary, folder)
    return [name for name, broken in checks.items() if broken]


def _rows(summary):
    """Each row of a table with its peak, its error bar and its present state."""
    areas = [row for each in summary["named_areas"] for row in (each, *each["surfaces"])]
    for keys, rows in (
        (("peak_m", "peak_lod95_m"), [*summary.get("zones", ()), *summary.get("areas", ()), *areas]),
        (("peak_m", "peak_lod95_m"), [each for each in summary["sheets"] if "peak_m" in each]),
        (("largest_change_m", "largest_change_lod95_m"), summary.get("sections", ())),
        (("counted_m", "lod95_m"), summary.get("points", ())),
    ):
        for row in (x for x in rows if "date" not in x or x["date"] == summary["epochs"][-1]["date"]):
            yield row, row[keys[0]], row[keys[1]], row.get("present_state", row["limit_reached"])


def _of_the_page(summary, page, terminal):
    box, text = re.search(r'<div class="verdict.*?</div>', page, re.DOTALL)[0], words(page)
    client, state = page.partition('class="appendix"')[0], summary["present_state"]
    openings = [words(each) for each in re.findall(r'<p class="headline.*?</p>', box)]
    cells = re.findall(r'<td class="(warning|alarm)">', client)
    worst = summary.get("present_place", summary["worst_place"])
    stated = [in_ascii(words(each)) for each in re.findall(r"<p[ >].*?</p>", box) if "Note." not in each]
    bars = re.findall(rf"({NUMBER}) ± ({NUMBER})", text)
    return {
        "the headline has another state": not any(each.startswith(OPENINGS[state]) for each in openings),
        "the terminal says something else": any(each not in terminal for each in stated),
        "the terminal has another state": ("REACHED" in terminal) != (state in RANKS),
        "a table is graver than the headline": any(
            RANKS[each] > RANKS.get(summary["limit_reached"], 0) for each in cells
        ),
        "the worst place has no figure": state in RANKS
        and within(abs(worst["value_m"]), worst["lod95_m"]) not in words(box),
        "an offset decides unsaid": state in RANKS and worst["offset_decides"] != ("decides this state" in box),
        "no movement beside a limit": "No movement was detected" in box and summary["limit_reached"] != "none",
        "digits outrun their bar": any(len(a.partition(".")[2]) != len(b.partition(".")[2]) for a, b in bars),
        "a bar has too many digits": any(len(re.sub(r"\D", "", b).strip("0")) > 2 for _, b in bars),
        "our own words": re.search(JARGON, words(client)) or re.search(r"\b(sheets?|frames?|None|nan)\b", text),
        "cut and fill on a wall": "Fill (m³)" in client
        and summary["subject"] != "earthworks"
        and any(each["map"] != "plan" for each in summary["sheets"]),
    }


def _of_the_rows(summary):
    limits = {name: each["limit_m"] for name, each in summary["limits"].items()}
    rank, lowest, found = RANKS.get(summary["present_state"], 0), min(limits.values()), {}
    worst, is_series = summary.get("present_place", summary["worst_place"]), "epochs" in summary
    for row, peak, bar, state in _rows(summary):
        size = max(abs(peak or 0), abs(row.get("against_rest_m") or 0))
        ring = (row.get("worst_place") or {}).get("quantity") in (
            "width",
            "height",
            "displacement",
        ) or "reached_by" in row
        is_found = row.get("against_rest_m") is not None
        broken = {
            "a row is graver than the site": RANKS.get(state, 0) > rank,
            "a state without its figure": state in RANKS and size < limits[state] and not ring,
            "a figure without its state": state != "dismissed"
            and any(size >= each and RANKS.get(state, 0) < RANKS[name] for name, each in limits.items()),
            "within, though its bar is not": state == "none" and is_found and abs(peak) + bar >= lowest,
            "a limit without a change": state in RANKS
            and row.get("state") == "no detectable change"
            and not row["offset_decides"],
            "a row exceeds the worst place": rank
            and is_found
            and worst["quantity"] == "change"
            and not (worst["offset_decides"] or row.get("offset_decides"))
            and abs(peak) > abs(worst["value_m"]) * 1.0001
            and RANKS.get(state) == rank,
        }
        found |= {name: True for name, each in broken.items() if each}
    areas = {each["name"]: each for each in summary["named_areas"]}
    points = [
        each for each in summary.get("points", ()) if each["name"] in areas and each["against_rest_m"] is not None
    ]
    return found | {
        "a limit though nothing differs": summary["verdict"] == "none" and summary["limit_reached"] != "none",
        "an area in doubt, and the site not": summary["present_state"] == "none"
        and any(each.get("present_state", each["limit_reached"]) == "inconclusive" for each in areas.values()),
        "a point exceeds its area's peak": any(
            abs(each["counted_m"]) > abs(areas[each["name"]]["peak_m"]) * 1.0001
            for each in points
            if "dx_m" not in each
        ),
        "no surface has the site's state": not is_series
        and rank != max(RANKS.get(each["limit_reached"], 0) for each in summary["sheets"]),
    }


def _of_the_files(summary, folder):
    with (folder / "areas.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    reached = {
        each["name"]: max(RANKS.get(row["limit_reached"], 0) for row in rows if row["name"] == each["name"])
        for each in summary["named_areas"]
    }
    return {
        "areas.csv differs": reached != {x["name"]: RANKS.get(x["limit_reached"], 0) for x in summary["named_areas"]}
    }
