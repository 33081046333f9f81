from pathlib import Path

import pandas as pd
import pytest

from benchmarks.fine_tune import small_copy
from tests.command import result, run
from tests.pictures import write_domain

DATA = ("light", "--target", "dark", "--effort", "fast", "--encoder", "encoder")


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHIFTGAUGE_CACHE", str(tmp_path / "cache"))
    write_domain(Path("light"), per_class=9)
    write_domain(Path("dark"), per_class=6, seed=1, background=120)
    small_copy("facebook/dinov2-small", Path("encoder"), 28)


@pytest.mark.parametrize("options", [(), ("--fine-tune",)])
@pytest.mark.usefixtures("brief")
def test_adapt_save_load_and_predict(options):
    done = run("adapt", *DATA, "--out", "model", "--report", "report.html", *options)
    assert done.status == 0, done.err
    assert ("will take about" in done.err) == bool(options)
    assert not Path("model.checkpoint").exists()
    result("predict", "model", "dark", "--out", "answers.csv")
    answers = pd.read_csv("answers.csv")
    assert answers["file"].tolist() == sorted(path.as_posix() for path in Path("dark").rglob("*.png"))
    assert options or (answers["prediction"] == answers["file"].str.split("/").str[1]).mean() > 0.8
    assert result("assess", *DATA, "--model", "model")["predictions"] == answers["prediction"].tolist()


@pytest.mark.usefixtures("brief")
def test_the_audit_sheet_lists_paths():
    result("assess", *DATA, "--to-label", "sheet.csv", "--budget", 5, "--report", "report.html")
    assert all(Path(path).is_file() for path in pd.read_csv("sheet.csv")["image"])
