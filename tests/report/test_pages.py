import hashlib
import re
import shutil

import pytest
from simulated import SLAB, nothing

import splinedeform
from splinedeform.core.report.pages import comparison_page
from splinedeform.core.summary.numbers import millimetres, with_bar


def test_the_report_is_self_contained_opens_with_the_verdict_and_keeps_names_as_text(slab_files, tmp_path):
    later = shutil.copy(slab_files[1], tmp_path / "a&b $x$ {{7}} 'é'.laz")
    page = comparison_page(splinedeform.compare(slab_files[0], later, warning=0.005, alarm=0.02))
    order = "Warning: the limit", "The surface has moved", "<img", "smallest change that could", "Signature", "Appendix"
    assert sorted(order, key=page.index) == list(order)
    assert "a&amp;b $x$ {{7}} &#39;é&#39;.laz" in page
    assert hashlib.sha256(later.read_bytes()).hexdigest() in page
    assert "The values are as the scans were registered" in page
    assert re.search(r"warning limit of 5 mm is reached", page)
    assert re.search(r"alarm limit of 20 mm is not reached", page)
    assert {each[:15] for each in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:image/png;"}


def test_a_still_surface_says_so_and_reports_its_datum():
    page = comparison_page(splinedeform.difference(*SLAB.but(change=nothing).surfaces(5000), stable="auto", align=True))
    assert "No movement was detected" in page
    assert "The later scan was turned about one point and then shifted" in page
    assert "<h2>Zones" not in page


@pytest.mark.parametrize(
    ("metres", "text"), [(0, "0"), (0.00004321, "0.04"), (0.012345, "12.3"), (-1.6764, "\u22121\u202f676")]
)
def test_millimetres_are_rounded_for_reading(metres, text):
    assert millimetres(metres) == text


@pytest.mark.parametrize(
    ("value", "bar", "text"),
    [
        (-6.588, 35, "\u22127 ± 35"),
        (0, 1e-4, "0.00000 ± 0.00010"),
        (1775.2, 276, "+1\u202f780 ± 280"),
        (1.234, 0.0996, "+1.23 ± 0.10"),
        (1e-7, 0, "0.00000 ± 0.00001"),
    ],
)
def test_a_value_ends_at_the_second_digit_of_its_bar(value, bar, text):
    assert with_bar(value, bar) == text
