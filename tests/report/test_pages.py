import hashlib
import re
import shutil

import pytest
from simulated import SLAB, nothing

import splinedeform
from splinedeform.core.report.pages import comparison_page
from splinedeform.core.report.rendering import millimetres


def test_the_report_is_self_contained_opens_with_the_verdict_and_keeps_names_as_text(slab_files, tmp_path):
    later = shutil.copy(slab_files[1], tmp_path / "a&b $x$ {{7}} 'é'.laz")
    page = comparison_page(splinedeform.compare(slab_files[0], later, warning=0.005, alarm=0.02))
    order = "Warning: the limit", "The surface has moved", "<img", "smallest change that could", "Signature", "Appendix"
    assert sorted(order, key=page.index) == list(order)
    assert "a&amp;b $x$ {{7}} &#39;é&#39;.laz" in page
    assert hashlib.sha256(later.read_bytes()).hexdigest() in page
    assert "The values are as the scans were registered" in page
    assert re.search(r"warning limit of 5\.00 mm\s+is reached", page)
    assert re.search(r"alarm limit of 20\.0 mm\s+is not reached", page)
    assert {each[:15] for each in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:image/png;"}


def test_a_still_surface_says_so_and_reports_its_datum():
    page = comparison_page(splinedeform.difference(*SLAB.but(change=nothing).surfaces(5000), stable="auto", align=True))
    assert "No movement was detected" in page
    assert "The later scan was turned about one point and then shifted" in page
    assert "<h2>Zones" not in page


@pytest.mark.parametrize(
    ("metres", "text"), [(0, "0"), (0.00004321, "0.043"), (0.012345, "12.3"), (-1.6764, "\u22121\u202f676")]
)
def test_millimetres_are_rounded_for_reading(metres, text):
    assert millimetres(metres) == text
