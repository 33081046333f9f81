from dataclasses import replace

import numpy as np
import pytest

from benchmarks import common
from benchmarks.paper import pairs, pictures, selection
from benchmarks.paper.__main__ import main
from benchmarks.paper.published import TABLES
from benchmarks.paper.settings import SETTINGS
from shiftgauge.measures import critic
from shiftgauge.training.networks import BUILDERS, mlp, small_cnn

SHAPES = {
    "mnist": (28, 28),
    "emnist": (28, 28),
    "mnistm": (32, 32, 3),
    "cifar10": (32, 32, 3),
    "svhn": (32, 32, 3),
}


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Random images in the layout of the real ones, and small networks under the paper's names."""
    rng = np.random.default_rng(0)
    for name, shape in SHAPES.items():
        folder = tmp_path / pictures.FOLDERS[name]
        folder.mkdir(exist_ok=True)
        for split, rows in (("train", 60), ("test", 20)):
            X = rng.integers(0, 256, (rows, *shape), np.uint8)
            np.savez(folder / f"{name}_{split}.npz", X=X, y=np.arange(rows) % 10)
    monkeypatch.setenv("SHIFTGAUGE_DATA", str(tmp_path))
    monkeypatch.setattr(common, "RESULTS", tmp_path / "results")
    for name in ("cnn", "vgg11"):
        monkeypatch.setitem(BUILDERS, name, lambda shape: small_cnn(shape, (4,), 8))
    for name in ("pnu_mlp", "vat_mlp"):
        monkeypatch.setitem(BUILDERS, name, lambda shape: mlp(shape, (8,), 0.0, batch_norm=True))
    monkeypatch.setattr(critic, "_BATCH", 2)
    return tmp_path


def printed(capsys, *arguments):
    main([*arguments, "--setting", "smoke", "--device", "cpu"])
    return [line.split(" | ") for line in capsys.readouterr().out.splitlines() if line.startswith("|")][2:]


@pytest.mark.parametrize("table", TABLES)
def test_every_row_of_a_table_runs_when_its_data_is_there(table, data, capsys):
    rows = printed(capsys, table)
    assert [row[2] for row in rows] == ["1"] * len(TABLES[table].rows)
    assert all(np.isfinite(float(row[3].split()[0])) for row in rows)


def test_table_7_prints_scores_and_draws_figure_2(data, capsys):
    ((_, trials, *cells),) = printed(capsys, "7")
    assert trials == "1"
    assert all(0 <= float(cell.split()[0]) <= 5 for cell in cells[:3])
    assert (data / "results/paper/smoke/figure2.png").read_bytes().startswith(b"\x89PNG")


def test_rows_without_data_are_marked_and_a_second_run_adds_only_missing_trials(data, capsys, monkeypatch):
    for path in data.glob("digits/svhn*"):
        path.unlink()
    assert [row[2] for row in printed(capsys, "3")] == ["1", "not run", "1"]
    asked, run = [], pairs.run
    monkeypatch.setattr(pairs, "run", lambda pair, setting, trials: asked.extend(trials) or run(pair, setting, trials))
    assert [row[2] for row in printed(capsys, "3", "--trials", "2", "--only", "cifar")] == [
        "1",
        "not run",
        "2",
    ]
    assert asked == [1]


def test_a_row_that_two_tables_share_runs_once(data, capsys, monkeypatch):
    asked, run = [], pairs.run
    monkeypatch.setattr(pairs, "run", lambda pair, *rest: asked.append(pair.key) or run(pair, *rest))
    printed(capsys, "3", "5", "--only", "mnistm-mnistm-vgg11")
    assert asked == ["mnistm-mnistm-vgg11-vat"]


def test_parts_are_disjoint_and_shrink_in_proportion(data):
    parts = pictures.deal("cifar10", [100, 100, 200], pictures.GREY, 0)
    assert [part.X.shape for part in parts] == [(20, 784), (20, 784), (40, 784)]
    assert len(np.unique(np.concatenate([part.X for part in parts]), axis=0)) == 80


def test_a_measure_that_cannot_tell_sources_apart_scores_nothing():
    assert selection.top_five(np.zeros(15), level=1) == (10, 11, 12, 13, 14)
    assert selection.top_five(np.arange(15.0), level=1) == (0, 1, 2, 3, 4)


def test_under_target_statistics_phd_prefers_clean_sources(datasets, monkeypatch):
    monkeypatch.setitem(BUILDERS, "vat_mlp", lambda shape: mlp(shape, (48, 48), 0.0, 0.1, batch_norm=True))
    setting = replace(SETTINGS["reduced"], noises=(0.5,), selection_steps=150, rows=1400, device="cpu")
    values = selection.disagreements(setting, 0, *selection.domains(setting, 0))
    clean, noisy = values["phd"].reshape(2, 5).mean(axis=1)
    assert clean < noisy
