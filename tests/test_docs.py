"""Every example in the README and the manual runs, and prints what the page shows."""

import doctest
import re
import shlex
import shutil

import pytest
from reference import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_examples_run(page, tmp_path, monkeypatch, command):
    for place in (tmp_path, tmp_path / "examples"):
        shutil.copytree(ROOT / "examples", place, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        if kind == "python":
            exec(block, names)
        if kind == "console":
            for line, shown in re.findall(r"^\$ farout (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
                ran = command(*shlex.split(line))
                assert ran.status == shown.startswith("FAILED"), (line, ran.err)
                same = doctest.OutputChecker().check_output(shown, ran.out, doctest.ELLIPSIS)
                assert same or not shown, f"farout {line} prints:\n{ran.out}"


def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
