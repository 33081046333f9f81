"""Write the data of three simulated models into ./data, for the 21 days up to today. Then: shiftgauge run

churn     daily CSV files. Nothing goes wrong.
returns   daily JSON Lines files. Since five days ago, prices come in cents.
delivery  a number, in Parquet parts. For three days last week, the distance was missing.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

DATA, DAYS, ROWS_A_DAY, LABELS_LATE = Path(__file__).parent / "data", 21, 1000, 3
Simulation = Callable[[np.random.Generator, int, int], pd.DataFrame]


def churn(rng: np.random.Generator, rows: int, days_ago: int) -> pd.DataFrame:
    frame = pd.DataFrame({"months": rng.integers(1, 60, rows), "calls": rng.poisson(2, rows)})
    frame["region"] = rng.choice(["north", "south", "west"], rows)
    frame["score"] = expit(0.9 * frame.calls - 0.08 * frame.months + 0.5 * (frame.region == "west") - 0.5).round(4)
    return frame.assign(outcome=np.where(rng.random(rows) < frame.score, "yes", "no"))


def returns(rng: np.random.Generator, rows: int, days_ago: int) -> pd.DataFrame:
    frame = pd.DataFrame({"price": rng.lognormal(3.5, 0.6, rows).round(2), "sizes": rng.integers(1, 4, rows)})

    def chance() -> pd.Series:
        return expit(2.5 * (np.log(frame.price) - 3.8) + 1.2 * (frame.sizes - 2))

    frame["outcome"] = np.where(rng.random(rows) < chance(), "yes", "no")
    if days_ago <= 5:
        frame["price"] = (100 * frame.price).round()
    return frame.assign(score=chance().round(4))


def delivery(rng: np.random.Generator, rows: int, days_ago: int) -> pd.DataFrame:
    frame = pd.DataFrame({"km": rng.gamma(3, 2, rows).round(1), "items": rng.integers(1, 9, rows)})
    frame["outcome"] = (10 + 3 * frame.km + frame["items"] + rng.normal(0, 4, rows)).round(1)
    if 8 <= days_ago <= 10:
        frame["km"] = np.nan
    return frame.assign(minutes=10 + 3 * frame.km.fillna(6) + frame["items"])


def save(frame: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        return
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True, date_format="iso")
    else:
        frame.to_csv(path, index=False)


def write(simulate: Simulation, suffix: str) -> None:
    folder, today = DATA / simulate.__name__, pd.Timestamp.now().normalize()
    save(simulate(np.random.default_rng(0), 5000, DAYS), folder / "reference.csv")
    for days_ago in range(DAYS, 0, -1):
        day = today - pd.Timedelta(days=days_ago)
        rows = simulate(np.random.default_rng(days_ago), ROWS_A_DAY, days_ago)
        rows["id"] = [f"{day:%Y%m%d}-{number}" for number in range(len(rows))]
        rows["at"] = pd.date_range(day, periods=len(rows), freq="86s")
        save(rows.drop(columns="outcome"), folder / "log" / f"{day:%Y-%m-%d}{suffix}")
        if days_ago > LABELS_LATE:
            save(rows[["id", "outcome"]], folder / "labels" / f"{day:%Y-%m-%d}.csv")


if __name__ == "__main__":
    for simulation, kind in ((churn, ".csv"), (returns, ".jsonl"), (delivery, ".parquet")):
        write(simulation, kind)
