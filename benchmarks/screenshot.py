"""Make docs/report.png and docs/monitor.png, the tops of real reports: ``python -m benchmarks.screenshot``."""

import io
from pathlib import Path

from PIL import Image

import shiftgauge as sg
from benchmarks.browser import chromium
from benchmarks.common import data_folder
from shiftgauge.workflows.demo import run_monitor_demo

DOCS = Path(__file__).parent.parent / "docs"
WIDTH = 960


def main() -> None:
    file = data_folder() / "heart_disease/heart_disease_uci.csv"
    photograph(sg.assess(file, "Switzerland", domain="dataset", label="num").to_html(), "h2 ~ ul", DOCS / "report.png")
    photograph(run_monitor_demo(report=None, quiet=True).result.to_html(), "figure", DOCS / "monitor.png")


def photograph(report: str, parts: str, picture: Path) -> None:
    """The page down to the second of these parts."""
    with chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=1.5)
        page.set_content(report)
        last = page.locator(parts).nth(1).bounding_box()
        top = {"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"]}
        shot = page.screenshot(full_page=True, clip=top)
    Image.open(io.BytesIO(shot)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(picture, optimize=True)
    print(f"{picture}: {picture.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
