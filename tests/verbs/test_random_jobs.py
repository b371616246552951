"""A seeded batch of random jobs. `benchmarks/random_jobs.py` runs as many others as you like."""

import pytest
from jobs import broken_promises, draw


@pytest.mark.parametrize("number", range(12))
def test_a_random_job_keeps_every_promise(number, tmp_path):
    job = draw(number)
    assert not broken_promises(job, tmp_path), job.name
