import pytest

from benchmarks.browser import CHROMIUM, chromium
from tests.report import examples

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="install chromium to test the report in a browser")

MARKUP = '"><u>$\\x$ {{7*7}}</u>' + "W" * 200
NAMES = dict.fromkeys(["target_name", "source_name", "reason"], MARKUP) | {"warnings": (MARKUP,)}
RESULTS = {
    "assess": lambda: examples.assessment(MARKUP, _rows=examples.evidence(MARKUP), model_name=MARKUP, **NAMES),
    "rank": lambda: examples.ranking([MARKUP, "b", MARKUP + "c"], target_name=MARKUP),
    "monitor": lambda: examples.history(MARKUP, **NAMES),
    "adapt": lambda: examples.adaptation(_rows=examples.evidence(MARKUP), method=MARKUP, **NAMES),
}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


@pytest.mark.parametrize("command", RESULTS)
def test_self_contained_escaped_and_no_wider_than_the_screen(command, page, tmp_path):
    path, requests, messages = tmp_path / "report.html", [], []
    RESULTS[command]().to_html(path)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto(path.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert not messages
    assert page.locator("u, script").count() == 0
    assert MARKUP[:40] in page.inner_text("main")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt)")
    for media, width in [("screen", 1280), ("screen", 660), ("screen", 340), ("print", 680)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_notebook_view_keeps_its_styles_to_itself(page, tmp_path):
    path = tmp_path / "notebook.html"
    path.write_text(f"<meta charset=utf-8><h1>Notebook</h1>{RESULTS['rank']()._repr_html_()}", "utf-8")
    page.goto(path.as_uri())
    assert page.frame_locator("iframe").locator("h1").inner_text().startswith(f"Best source: {MARKUP[:40]}")
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"
    assert page.locator("u").count() == 0
