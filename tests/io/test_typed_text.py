"""Tables, dates and project files as people type them."""

from datetime import datetime

import numpy as np
import pytest

from splinedeform import SplineDeformError
from splinedeform.core.base.dates import date_in, parse_dates
from splinedeform.core.io.project import read_project
from splinedeform.core.io.readings import read_marks, read_readings

POINTS = {
    "thousands in commas": 'name,x,y\nP 1,"500,010.25","5,400,010.5"',
    "thousands in points": "name;x;y\nP 1;500.010,25;5.400.010,5",
    "thousands in spaces": "name;x;y\nP\xa01;500\xa0010,25;5\u2019400\u2019010.5",
    "a row of units": "name,x,y\n-,[mm],m\nP 1,500010250,5400010.5",
    "a total": "name,x,y\nP 1,500010.25,5400010.5\nTotal,500010.25,5400010.5",
    "a break in a name": 'name,x,y\n"P\n1",500010.25,5400010.5\n# checked\n```',
}


def saved(folder, text, name="a.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.parametrize("text", POINTS.values(), ids=POINTS)
def test_every_spelling_gives_the_same_point(tmp_path, text):
    points = read_marks(saved(tmp_path, text), np.ones(3))
    assert (points.names, points.coordinates[0].tolist()) == (["P 1"], [[500010.25, 5400010.5]])


@pytest.mark.parametrize(
    ("row", "words"),
    [("P,nan,2,", "line 2: 'nan' under 'x'"), ("P,1,inf,", "'inf' under 'y'"), ('P,1,2,"loose\nQ,3,4,', "not closed")],
)
def test_what_cannot_be_read_is_named(tmp_path, row, words):
    with pytest.raises(SplineDeformError, match=words):
        read_marks(saved(tmp_path, f"name,x,y,remark\n{row}"), np.ones(3))


def test_a_name_may_begin_with_a_number_sign_and_feet_are_those_of_the_grid(tmp_path):
    points = read_marks(saved(tmp_path, "name,x (ft),y (ft)\n#3,6000000,2000000"), np.full(3, 1200 / 3937))
    assert (points.names, points.coordinates[0].tolist()) == (["#3"], [[6e6, 2e6]])


@pytest.mark.parametrize("dates", [("01/03/2024", "25/03/2024"), ("3/1/2024", "3/25/2024")])
def test_one_date_settles_the_order_of_day_and_month_for_all(tmp_path, dates):
    text = "name,date,change_mm\nP,{},n/a\nP,{},2".format(*dates)
    readings = read_readings(saved(tmp_path, text), np.ones(3))
    assert readings.dates == [datetime(2024, 3, 1), datetime(2024, 3, 25)]
    for unclear in (dates[:1], ["25/03/2024", "03/25/2024"]):
        with pytest.raises(SplineDeformError, match="ambiguous"):
            parse_dates(unclear)


@pytest.mark.parametrize(
    "name",
    [
        "2024_03_01_10_30_00.las",
        "a 2024-03-01 10.30.laz",
        "20240301_10_30_b.laz",
        "20240301103000.las",
        "2024-03-01 at 10.30 AM.las",
    ],
)
def test_a_time_in_a_name_has_any_separator(name):
    assert date_in(name) == datetime(2024, 3, 1, 10, 30)
    assert date_in("2024-03-01_2-30PM.las") == datetime(2024, 3, 1, 14, 30)


def test_only_remarks_are_left_out_of_a_project_file(tmp_path):
    text = "[job]\n  # who\n  title = Pier #3  # checked\ncomments = Bolts:\n    #3 is loose\n; a remark\n    ;-)"
    assert read_project(saved(tmp_path, text, "a.ini")) == {"title": "Pier #3", "comments": "Bolts:\n#3 is loose\n;-)"}
