from datetime import datetime

import pytest

from splinedeform import SplineDeformError
from splinedeform.core.io.loads import read_loads

DAYS = [datetime(2024, 1, 13), datetime(2024, 2, 1)]
HOURS = [datetime(2024, 1, 13, 9), datetime(2024, 1, 13, 11)]


def read(tmp_path, text, dates=DAYS, kept=None):
    (path := tmp_path / "loads.csv").write_text(text, encoding="utf-8")
    return {name: list(each.values()) for name, each in read_loads(path, dates, kept).items()}


@pytest.mark.parametrize(
    "text",
    [
        "date,water level\n2024-01-13,421.5\n2024-02-01,419\n",
        "\ufeffReservoir gauge\n\nDate;water level;Remarks\r\n01.02.2024;419,0;ice\r\n13.01.2024;421,5;\r\n",
        "No\tdate\twater level\n1\t13/01/2024\t421.5\n2\t20/01/2024\tERR\n3\t01/02/2024\t419\n",
        "date,time,water level\n2024-01-13,06:00,421\n2024-01-13,18:00,422\n2024-02-01,12:00,419\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_loads(tmp_path, text):
    assert read(tmp_path, text) == {"water level": [421.5, 419]}


def test_a_scan_with_a_time_of_day_takes_the_nearest_reading(tmp_path):
    text = "date,load (kN),air (°C)\n2024-01-13 08:55,0,3\n2024-01-13 10:00,100,4\n2024-01-13 10:50,200,-5\n"
    assert read(tmp_path, text, HOURS) == {"load (kN)": [0, 200], "air (C)": [3, -5]}


def test_the_loads_of_earlier_epochs_are_kept(tmp_path):
    kept = {"level": {"2024-01-13": 5.0}}
    assert read(tmp_path, "date,level\n2024-02-01,6\n", kept=kept) == {"level": [5, 6]}
    with pytest.raises(SplineDeformError, match=r"no 'level' for 2024-02-01\. Give --loads"):
        read_loads(None, DAYS, kept)


@pytest.mark.parametrize(
    ("text", "dates", "cause"),
    [
        ("date,level\n2024-01-13,5\n2024-02-02,6\n", DAYS, "no 'level' for 2024-02-01"),
        ("date,level\n2024-01-13,5\n2024-02-01,\n", DAYS, "no 'level' for 2024-02-01"),
        ("date,level\n2024-01-13,5\n2024-02-01,6 m\n", DAYS, "line 3: '6 m'"),
        ("date,level\n2024-01-13,5\n2024-01-13,7\n2024-02-01,6\n", DAYS, "more than one 'level' for 2024-01-13"),
        ("date,level\n01/02/2024,5\n", DAYS, "ambiguous"),
        ("date,level\n2024-01-13,5\n", HOURS, "their time of day"),
        ("date,remark\n2024-01-13,dry\n", DAYS, "columns of numbers"),
        ("2024-01-13,5\n2024-02-01,6\n", DAYS, "column titles"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(tmp_path, text, dates, cause):
    with pytest.raises(SplineDeformError, match=cause):
        read(tmp_path, text, dates)
