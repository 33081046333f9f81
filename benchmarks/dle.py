"""NannyML's DLE on the rows that benchmarks.regression.estimate kept. Run it in an environment that has nannyml.

python benchmarks/dle.py benchmarks/results
"""

import json
import os
import sys
import warnings
from pathlib import Path

import pandas as pd


def estimate(rows: pd.DataFrame) -> float:
    """DLE's MAE for the unlabelled rows as one chunk, with the labelled ones as its reference."""
    import nannyml

    known = rows["_label"].notna()
    # DLE fails on a column of categories that is blank all through its reference.
    columns = rows[known].drop(columns=["_answer", "_label"]).dropna(axis=1, how="all")
    features = {name: f"x{i}" for i, name in enumerate(columns)}
    rows = rows.rename(columns=features)
    estimator = nannyml.DLE(list(features.values()), "_answer", "_label", metrics=["mae"], chunk_number=1)
    estimator.fit(rows[known].reset_index(drop=True))
    found = estimator.estimate(rows[~known].drop(columns="_label").reset_index(drop=True))
    return float(found.filter(period="analysis").to_df()["mae", "value"].iloc[0])


if __name__ == "__main__":
    os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"
    warnings.simplefilter("ignore")
    results = Path(sys.argv[1])
    found = {path.stem: estimate(pd.read_csv(path)) for path in sorted(results.glob("predicted/*.csv"))}
    (results / "dle.json").write_text(json.dumps(found))
