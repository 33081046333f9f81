"""NannyML's CBPE on the probabilities that benchmarks.estimate kept. Run it in an environment that has nannyml.

python benchmarks/cbpe.py benchmarks/results
"""

import json
import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd


def estimate(source: np.ndarray, y: np.ndarray, target: np.ndarray, positive: np.ndarray) -> dict[str, float]:
    """CBPE's metrics for the whole target as one chunk, with the held-out source rows as its reference."""
    import nannyml

    kept = np.bincount(y)[y] > 1  # CBPE refuses a reference in which a class has one row.
    source, y = source[kept], y[kept]
    two, classes = positive >= 0, np.unique(y)
    columns = {str(k): f"p{k}" for k in classes}

    def frame(p: np.ndarray) -> pd.DataFrame:
        answers = classes[p[:, classes].argmax(axis=1)]
        table = pd.DataFrame(p[:, classes].astype(float), columns=list(columns.values()))
        return table.assign(answer=(answers == positive).astype(int) if two else answers.astype(str))

    metrics = ["accuracy", "f1", "roc_auc"] if two else ["accuracy"]
    estimator = nannyml.CBPE(
        y_pred_proba=f"p{positive}" if two else columns,
        y_pred="answer",
        y_true="y",
        metrics=metrics,
        chunk_number=1,
        problem_type="classification_binary" if two else "classification_multiclass",
    ).fit(frame(source).assign(y=(y == positive).astype(int) if two else y.astype(str)))
    found = estimator.estimate(frame(target)).filter(period="analysis").to_df()
    return {name: float(found[name, "value"].iloc[0]) for name in metrics}


if __name__ == "__main__":
    os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"
    warnings.simplefilter("ignore")
    results = Path(sys.argv[1])
    kept = results / "cbpe.json"
    found = json.loads(kept.read_text()) if kept.exists() else {}
    for path in sorted(results.glob("probabilities/*.npz")):
        if path.stem not in found:
            found[path.stem] = estimate(**np.load(path))
            kept.write_text(json.dumps(found))
