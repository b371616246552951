"""The options of the verbs: as Python shows them, as they are read, and as they are kept."""

import dataclasses
import inspect
import json
import pickle
import pydoc

import pytest

import splinedeform
from splinedeform.core.requests.calls import OPTIONS
from splinedeform.core.requests.settings import Settings


def test_a_misspelt_keyword_is_named_with_its_verb():
    with pytest.raises(TypeError, match=r"compare\(\) got an unexpected keyword argument 'color_range'"):
        splinedeform.compare("a.laz", "b.laz", color_range="5mm")
    with pytest.raises(TypeError, match=r"fit\(\) got an unexpected keyword argument 'alarm'"):
        splinedeform.fit("a.laz", alarm="5mm")
    with pytest.raises(TypeError, match=r"track\(\) missing a required argument: 'later'"):
        splinedeform.track(earlier="a.laz")


def test_help_shows_the_inputs_and_every_keyword():
    signature, text = inspect.signature(splinedeform.compare), pydoc.plain(pydoc.render_doc(splinedeform.compare))
    positional = [name for name, each in signature.parameters.items() if each.kind is each.POSITIONAL_OR_KEYWORD]
    assert (positional, signature.return_annotation) == (["earlier", "later", "out"], "Comparison")
    assert all(f"{each.name}: " in text for each in OPTIONS["compare"])
    assert "Map the deformation between two scans" in text
    assert pickle.loads(pickle.dumps(splinedeform.compare)) is splinedeform.compare


def test_settings_are_read_and_frozen_and_have_the_options_of_every_verb():
    settings = Settings(alarm="5mm", sheets="wall 1; 2")
    assert (settings.alarm, settings.sheets, settings.criterion) == (0.005, ["wall 1", "2"], "bic")
    assert dataclasses.replace(settings, align=True).alarm == 0.005
    with pytest.raises(dataclasses.FrozenInstanceError):
        settings.alarm = 0.006
    names = {each.name for verb, options in OPTIONS.items() if verb != "demo" for each in options}
    assert names == {each.name for each in dataclasses.fields(Settings)}


def test_what_was_kept_holds_unless_it_is_given_anew():
    first = Settings(warning="2mm", alarm=0.005, rate_alarm="2mm/month", align=True, stations=range(0, 20, 10))
    again = Settings(warning="3mm").over(json.loads(json.dumps(first.stored(Settings.options))))
    assert (again.warning, again.alarm, again.align, again.stations) == (0.003, 0.005, True, [0, 10])
    assert (again.rate_alarm, again.rate_alarm.period) == (pytest.approx(0.024), "month")
