"""Jobs that repeat, and reports that keep the ones which they replace."""

import hashlib
import json
import re
import shutil

import pytest
from agreement import words
from simulated import SITE, SLAB, write_las

import splinedeform
from splinedeform import Places, SplineDeformError
from splinedeform.cli import main
from splinedeform.core.delivery.reports import Page, pdf_library

PROJECT = """title = Slab <3>
report number = 27-1
rev = B
issue date = 2027-01-02
checked by = C. Hecker
approved by = A. Prover
height datum = DHHN2016
conclusions = Survey it again in May.
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A bowl of 8 mm that is at its warning limit, with sections cut into the same folder afterwards."""
    folder = tmp_path_factory.mktemp("project")
    files = SLAB.write_pair(folder, 3000)
    (folder / "job.ini").write_text(PROJECT)
    terms = {"warning": "5mm", "alarm": "12 mm", "project": folder / "job.ini", "viewpoint": SLAB.viewpoint}
    splinedeform.compare(*files, folder / "slab", points=Places(["P"], [SITE[None, :2] + [6, 4]]), **terms)
    splinedeform.profile(folder / "slab", folder / "slab", stations=[6])
    return folder


@pytest.fixture
def moved(project, tmp_path):
    return shutil.copytree(project, tmp_path / "moved")


def page(path):
    return words(path.read_text(encoding="utf-8"))


def test_a_job_has_its_inputs_their_checksums_and_all_options(project):
    job = json.loads((project / "slab" / "job.json").read_text())
    checksum = hashlib.sha256((project / "after.laz").read_bytes()).hexdigest()
    assert (job["command"], job["inputs"]["later"]) == ("compare", {"path": "../after.laz", "sha256": checksum})
    assert (job["options"]["alarm"], job["options"]["criterion"], job["options"]["align"]) == ("12 mm", "bic", False)
    assert json.loads((project / "slab" / "profile.job.json").read_text())["inputs"]["source"]["path"] == "."


def test_the_report_is_under_document_control(project):
    text = page(project / "slab" / "report.html")
    order = "Warning:", "Survey it again in May.", "Revision B", "Issued 2027-01-02", "DHHN2016", "Checked by C. Hecker"
    assert sorted([*order, "Approved by A. Prover"], key=text.index) == [*order, "Approved by A. Prover"]
    assert "Since the last report" not in text


def test_a_job_repeats_with_the_same_figures_in_a_project_that_was_moved(project, moved):
    (outcome,) = splinedeform.run(moved / "slab")
    assert (outcome.name, outcome.state, outcome.changed) == ("Slab <3>", "warning", [])
    assert outcome.news == ["The surveys and the findings are the same."]
    for name in ("summary.json", "job.json", "points.csv"):
        assert (moved / "slab" / name).read_bytes() == (project / "slab" / name).read_bytes()
    (kept,) = (moved / "slab" / "earlier-reports").iterdir()
    assert kept.read_bytes() == (project / "slab" / "report.html").read_bytes()


def test_a_run_names_a_changed_input_goes_on_past_failures_and_lists_the_worst_first(moved, capsys):
    write_las(moved / "after.laz", SLAB.scan(2, 3000))
    job = json.loads((moved / "slab" / "job.json").read_text())
    broken = {
        "lost": job | {"inputs": job["inputs"] | {"later": {"path": "gone.laz"}}},
        "typo": job | {"options": {"out": "elsewhere"}},
        "odd": job | {"options": job["options"] | {"stations": 5}},
    }
    for name, each in broken.items():
        (moved / "slab" / f"{name}.job.json").write_text(json.dumps(each))
    jobs = [moved / "slab" / f"{name}.job.json" for name in (*broken, "profile")]
    assert main(["run", *map(str, jobs), str(moved / "slab"), "--out", str(moved)]) == 1
    told = capsys.readouterr().out
    assert re.findall(r"^(\S.*): ([A-Z]+)$", told, re.MULTILINE) == [
        ("Slab <3>", "ALARM"),
        ("profile", "WARNING"),
        *((name, "FAILED") for name in broken),
    ]
    assert all(x in told for x in ("after.laz has changed", "gone.laz does not exist", "has the option 'out'"))
    assert '<a href="slab/report.html">Slab &lt;3&gt;</a>' in (moved / "jobs.html").read_text(encoding="utf-8")
    report = page(moved / "slab" / "report.html")
    assert re.search("follows report 27-1, revision B, made .* The limit state was warning, and is now alarm", report)


def test_a_job_on_surfaces_in_memory_says_that_it_cannot_be_repeated(tmp_path):
    splinedeform.export(SLAB.surfaces(3000)[0], tmp_path)
    assert "a surface in memory" in splinedeform.run(tmp_path)[0].sentences[0]


def test_a_pdf_comes_with_the_page_and_goes_with_it(moved):
    def cut(**options):
        splinedeform.profile(moved / "slab", moved / "cuts", stations=[6], **options)

    cut(pdf=True)
    printed = (moved / "cuts" / "sections.pdf").read_bytes()
    assert printed.startswith(b"%PDF") and len(printed) > 20_000
    cut()
    assert not (moved / "cuts" / "sections.pdf").exists()
    assert [each.read_bytes() for each in (moved / "cuts" / "earlier-reports").glob("*.pdf")] == [printed]
    with pytest.raises(SplineDeformError, match="no output folder"):
        splinedeform.profile(moved / "slab", stations=[6], pdf=True)


def test_a_pdf_takes_in_no_file_that_a_logo_refers_to(tmp_path, monkeypatch):
    (secret := tmp_path / "secret.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    logo = f"<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'><image href='{secret.as_uri()}'/></svg>"
    opened = []
    monkeypatch.setattr(pdf_library().URLFetcher, "open", lambda _, request, **more: opened.append(request) or 1 / 0)
    writers = Page(lambda *_: f'{logo}<img src="{secret.as_uri()}">').writers(None, None, tmp_path / "a.pdf")
    writers[tmp_path / "a.pdf"](tmp_path / "a.pdf")
    assert (tmp_path / "a.pdf").exists() and not opened


def test_a_report_on_another_site_is_kept_but_never_quoted(moved):
    far = [write_las(moved / f"far{k}.laz", SLAB.scan(k, 3000) + 900) for k in (0, 1)]
    splinedeform.compare(*far, moved / "slab")
    assert "27-1" not in (moved / "slab" / "report.html").read_text(encoding="utf-8")
    assert len(list((moved / "slab" / "earlier-reports").iterdir())) == 1
