"""A seeded batch of random jobs. `benchmarks/random_jobs.py` runs as many others as you like."""

import re

import pytest
from agreement import contradictions
from jobs import at_odds_with_itself, broken_promises, draw


@pytest.mark.parametrize("number", range(12))
def test_a_random_job_keeps_every_promise(number, tmp_path):
    job = draw(number)
    assert not broken_promises(job, tmp_path), job.name


@pytest.mark.parametrize(("number", "verb"), [(13, "compare"), (15, "compare"), (16, "series")])
def test_a_report_with_limits_near_the_movement_agrees_with_itself(number, verb, tmp_path):
    job = draw(number, 7000)
    assert not at_odds_with_itself(job, tmp_path, verb), job.name
    page = tmp_path / "out" / "report.html"
    page.write_text(re.sub("Alarm: |Warning: |Inconclusive: |No limit", "", page.read_text("utf-8")), "utf-8")
    assert {"the headline has another state", "the terminal says something else"} <= {*contradictions(page.parent, "")}
