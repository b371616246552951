"""The manual's examples run, its links lead somewhere, and it names every option."""

import re
import shlex
from pathlib import Path

import pytest

import splinedeform
from splinedeform.cli import COMMANDS, main
from splinedeform.core.requests.calls import OPTIONS

ROOT = Path(splinedeform.__file__).parent
PAGES = {each.name: each for each in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}


def text(name):
    return PAGES[name].read_text(encoding="utf-8")


def examples(name):
    """Python blocks, and the lines of shell blocks that call the program."""
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text(name), re.DOTALL | re.MULTILINE):
        if language == "python":
            yield code
        else:
            yield from (
                shlex.split(line, comments=True)[1:] for line in code.splitlines() if line.startswith("splinedeform ")
            )


@pytest.mark.parametrize("name", [each for each in PAGES if list(examples(each))])
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(name):
        if isinstance(example, str):
            exec(example, names)
        else:
            assert main(example) == 0


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text(name))
    assert [each for each in targets if not (PAGES[name].parent / each).exists()] == []


def test_the_reference_names_every_command_and_option():
    flags = {f"`--{option.name.replace('_', '-')}" for options in OPTIONS.values() for option in options}
    assert [
        each for each in (*flags, *(f"| `{command} " for command in COMMANDS)) if each not in text("reference.md")
    ] == []
