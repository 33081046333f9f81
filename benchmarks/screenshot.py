"""Make docs/report.png, the top of a real report: ``python -m benchmarks.screenshot``."""

import io
from pathlib import Path

from PIL import Image

import shiftgauge as sg
from benchmarks.browser import chromium
from benchmarks.common import data_folder

PICTURE = Path(__file__).parent.parent / "docs" / "report.png"
WIDTH = 960


def main() -> None:
    """Assess, and photograph the page down to the faults."""
    file = data_folder() / "heart_disease/heart_disease_uci.csv"
    report = sg.assess(file, "Switzerland", domain="dataset", label="num").to_html()
    with chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=1.5)
        page.set_content(report)
        last = page.locator("h2 ~ ul").nth(1).bounding_box()
        top = {"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"]}
        shot = page.screenshot(full_page=True, clip=top)
    Image.open(io.BytesIO(shot)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(PICTURE, optimize=True)
    print(f"{PICTURE}: {PICTURE.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
