from benchmarks import gpu
from benchmarks.gpu import Part


def test_the_parts_fit_in_nine_minutes():
    assert sum(part.seconds for part in gpu.parts("cuda", "encoder").values()) < 9 * 60 - 10


def test_every_way_that_a_part_ends_is_in_the_table(monkeypatch, capsys):
    monkeypatch.delenv("SHIFTGAUGE_DATA", raising=False)
    parts = {
        "good": Part(["-c", "print(6 * 7)"], 60),
        "bad": Part(["-c", "1 / 0"], 60),
        "slow": Part(["-c", "import time; time.sleep(600)"], 0.1),
        "hungry": Part([], 60, "digits"),
    }
    monkeypatch.setattr(gpu, "parts", lambda *_: parts)
    assert gpu.main(["--device", "cpu"]) == 1
    printed = capsys.readouterr().out
    assert "42" in printed and "ZeroDivisionError" in printed
    ended = [line.split(" | ")[1] for line in printed.splitlines() if line.startswith("|")][2:]
    assert ended == ["passed", "failed", "out of time", "not run: SHIFTGAUGE_DATA has no digits"]
