"""The manual and the examples run as written."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import jupytext
import pytest

from trialwise import __version__

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
FINDINGS = {
    "1": "held out 0.870 ± 0.019",
    "2": "ratings known before the game",
    "3": "32 sessions from 8 mice",
}
BLOCK = re.compile(r"(<!-- not run -->\n+)?^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def run(command, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "MPLBACKEND": "Agg", **variables}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def snippets(page):
    return [(kind, code) for skip, kind, code in BLOCK.findall(page.read_text(encoding="utf-8")) if not skip]


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=lambda page: page.name)
def test_snippets_run_in_order(page, tmp_path):
    steps = [
        code if kind == "python" else f"__import__('subprocess').run(['bash', '-ec', {code!r}], check=True)"
        for kind, code in snippets(page)
    ]
    (tmp_path / "snippets.py").write_text("\n".join(steps), encoding="utf-8")
    run([sys.executable, "snippets.py"], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs/build_api.py"))["page"]()
    assert page == (ROOT / "docs/api.md").read_text(encoding="utf-8"), "Run: python docs/build_api.py"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.stem)
def test_examples_run_and_open_as_notebooks(example, tmp_path):
    assert FINDINGS[example.name[0]] in run([sys.executable, example], tmp_path)
    assert {cell.cell_type for cell in jupytext.read(example).cells} == {"markdown", "code"}


def test_the_home_wins_example_takes_real_games(reference_data, tmp_path):
    games = str(reference_data / "nba/games_2023_24.csv")
    printed = run([sys.executable, ROOT / "examples/2_home_wins.py"], tmp_path, GAMES=games)
    assert re.search(r"ratings known before the game +0\.702", printed)


def test_the_citation_and_the_changelog_have_this_version():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
