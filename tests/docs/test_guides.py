"""Follows each guide as its reader would, in an empty folder.

Every command is run, and a block after "as `FILE`:" is saved. What a guide shows must appear, but for its numbers.
A loopback server stands in for GEO, and the simulated lake for the one on a cluster.
"""

import io
import re
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import phenolake_jobs
from phenolake_jobs.config import load_config
from tests.geo.conftest import ncbi, write_config  # noqa: F401

DOCS = Path(__file__).parents[2] / "docs"
GUIDES = sorted(DOCS.glob("guides/*.md"))
BLOCK = re.compile(r"(?:as `(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.M | re.S)
STAND_INS = {"cluster.toml": "cluster/phenolake.toml", "s3://example-bucket/lake": "cluster/lake"}


def words(line):
    return [word for word in line.split() if not re.search(r"\d", word)]


@pytest.fixture
def terminal(cli, monkeypatch, request):
    """Runs a line of shell; returns its exit code and all that it shows."""
    for name in ("rebuild", "verify"):
        monkeypatch.setattr(phenolake_jobs, name, partial(getattr(phenolake_jobs, name), runner="inline"))

    def set_up(arguments):
        if arguments == ["demo"]:
            # It finds its lake built, and goes on to the questions.
            shutil.copytree(request.getfixturevalue("demo_folder"), "phenolake-demo")
        elif arguments == ["fetch"]:
            states = ["healthy control"] * 3 + ["rheumatoid arthritis"] * 3
            monkeypatch.setattr("tests.geo.conftest.STATES", states)
            for series in load_config("phenolake.toml").geo.series:
                request.getfixturevalue("ncbi").add_series(series)
            request.getfixturevalue("write_config")(Path("phenolake.toml"))
        elif STAND_INS.keys() & arguments and not Path("cluster").exists():
            shutil.copytree(request.getfixturevalue("demo_folder"), "cluster")
        return [STAND_INS.get(word, word) for word in arguments]

    def run(line):
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*arguments)
            return 0, ""
        if program != "phenolake":
            return subprocess.run(line, shell=True).returncode, ""
        arguments = set_up(arguments)
        sign = next((at for at, word in enumerate(arguments) if word in (">", "|")), len(arguments))
        monkeypatch.setattr(sys.stdout, "isatty", lambda: sign == len(arguments))
        code, out, err = cli(*arguments[:sign])
        if code or sign == len(arguments):
            return code, out + err
        if arguments[sign] == "|":
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(out.encode())))
            code, shown = run(shlex.join(arguments[sign + 1 :]))
            return code, err + shown
        Path(arguments[-1]).write_text(out)
        return code, err

    return run


def check(line, shown, code, output):
    assert code == int("".join(re.findall(r"# exits with (\d)", line)) or 0), f"{line}\n{output}"
    printed = [words(each) for each in output.splitlines()]
    missing = [each for each in shown if each != "..." and words(each) not in printed]
    assert not missing, f"{line} now prints:\n{output}"


@pytest.mark.parametrize("guide", [*GUIDES, DOCS / "inputs.md"], ids=lambda guide: guide.stem)
def test_a_guide_does_what_it_shows(guide, terminal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = BLOCK.findall(guide.read_text())
    assert any(language == "console" for _, language, _ in blocks)
    for file, language, text in blocks:
        if file:
            Path(file).write_text(text)
        elif language == "sh":
            for line in text.splitlines():
                check(line, [], *terminal(line))
        elif language == "console":
            for line, *shown in map(str.splitlines, re.split(r"^\$ ", text, flags=re.M)[1:]):
                check(line, shown, *terminal(line))


@pytest.mark.parametrize("page", [*sorted(DOCS.glob("*.md")), *GUIDES], ids=lambda page: page.stem)
def test_examples_use_only_settings_and_options_that_exist(page, cli, tmp_path):
    for _, language, text in BLOCK.findall(page.read_text()):
        if language == "toml":
            (tmp_path / "shown.toml").write_text(text)
            load_config(tmp_path / "shown.toml")
        elif language == "sh":
            for command in re.findall(r"\bphenolake ([^#|>\n]*)", text.replace("\\\n", "")):
                assert cli(*shlex.split(command), "--help")[0] == 0, command


def test_the_python_example_runs():
    (example,) = [
        text for _, language, text in BLOCK.findall((DOCS / "python.md").read_text()) if language == "python"
    ]
    names = {}
    exec(example, names)
    assert names["atlas"].description.startswith("the Phenolake atlas")
