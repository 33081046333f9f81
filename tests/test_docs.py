"""Every example in the README and the docs runs, page by page, in a folder that holds the files they name."""

import re
import shlex
from pathlib import Path

import pytest

from benchmarks import guide
from tests import shifts
from tests.command import run
from tests.quantities import readings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FIGURE, SEGMENTS = re.compile(r"-?\d+\.?\d*"), re.compile(r"(?:^Segment .*\n(?: .*\n)*)+", re.MULTILINE)


def examples(page):
    """The Python blocks, and the shiftgauge lines of the shell blocks, in order."""
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        lines = [shlex.split(line, comments=True)[1:] for line in block.splitlines() if line.startswith("shiftgauge ")]
        yield from [block] if language == "python" else lines


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples(page)) and page != guide.GUIDE], ids=lambda page: page.name
)
@pytest.mark.usefixtures("brief")
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHIFTGAUGE_CACHE", str(tmp_path / "cache"))
    source, target, truth = shifts.frames(*shifts.drift(120))
    source.to_csv("source.csv", index=False)
    target.to_csv("target.csv", index=False)
    shifts.frames(*shifts.same(90, seed=1))[0].to_csv("other.csv", index=False)
    target.assign(y=truth)[:20].to_csv("labelled.csv", index=False)
    houses, new = (
        readings(seed, 200).rename(columns={"y": "price", "said": "estimate"}).rename_axis("id") for seed in (0, 1)
    )
    houses.to_csv("houses.csv")
    new.drop(columns="price").to_csv("new_houses.csv")
    new.price[:20].to_csv("sold.csv")
    new[:20].to_csv("whole.csv")
    names = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(example, names)
        else:
            done = run(*example)
            assert done.status == 0, (example, done.err)


def test_the_guide_prints_what_it_shows(here):
    """Another machine or library may round otherwise, and so find another segment or draw other rows to label."""
    text, found = guide.GUIDE.read_text("utf-8"), list(guide.outputs(guide.GUIDE))
    assert len(found) == text.count("```text")
    for (start, end), printed in found:
        old, new = (SEGMENTS.sub("Segment\n", each) for each in (text[start:end], printed))
        assert FIGURE.sub("0", new).split() == FIGURE.sub("0", old).split()
        figures = [[float(figure) for figure in FIGURE.findall(each)] for each in (new, old)]
        assert figures[0] == pytest.approx(figures[1], rel=0.1, abs=5)


def test_the_readme_shows_the_guides_output():
    assert guide.IN_README.search(guide.README.read_text("utf-8"))[0] in guide.GUIDE.read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / file if file else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
