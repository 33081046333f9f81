"""NannyML's CBPE on a source and a log, window by window. benchmarks.monitor runs it with NannyML's own Python.

python benchmarks/cbpe_streams.py FOLDER ROWS [METRIC ...]
With ROWS of 0, it writes NannyML's census example to the folder instead.
"""

import json
import os
import sys
import time
import warnings
from pathlib import Path


def main(folder: Path, rows: int, metrics: list[str]) -> None:
    import nannyml
    import pandas as pd

    if not rows:
        names = {"employed": "y", "predicted_probability": "score"}
        for name, table in zip(("source", "log", "labels"), nannyml.load_us_census_ma_employment_data(), strict=True):
            table.rename(columns=names).drop(columns="year", errors="ignore").to_parquet(folder / f"{name}.parquet")
        return
    start = time.perf_counter()
    tables = (pd.read_parquet(folder / f"{name}.parquet") for name in ("source", "log"))
    source, log = (t if "prediction" in t else t.assign(prediction=(t["score"] > 0.5).astype(int)) for t in tables)
    roles = {"y_pred_proba": "score", "y_pred": "prediction", "y_true": "y", "problem_type": "classification_binary"}
    found = nannyml.CBPE(**roles, metrics=metrics, chunk_size=rows).fit(source).estimate(log)
    frame = found.filter(period="analysis").to_df()
    print(json.dumps({name: frame[name, "value"].tolist() for name in metrics} | {"s": time.perf_counter() - start}))


if __name__ == "__main__":
    os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
