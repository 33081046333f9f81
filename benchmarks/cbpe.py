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


def estimate(source: np.ndarray, y: np.ndarray, target: np.ndarray) -> float:
    """CBPE's accuracy for the whole target as one chunk, with the held-out source rows as its reference."""
    import nannyml

    classes = np.unique(y)
    columns = {str(k): f"p{k}" for k in classes}

    def frame(p: np.ndarray) -> pd.DataFrame:
        answers = classes[p[:, classes].argmax(axis=1)]
        table = pd.DataFrame(p[:, classes].astype(float), columns=list(columns.values()))
        return table.assign(answer=answers if len(classes) == 2 else answers.astype(str))

    estimator = nannyml.CBPE(
        y_pred_proba="p1" if len(classes) == 2 else columns,
        y_pred="answer",
        y_true="y",
        metrics=["accuracy"],
        chunk_number=1,
        problem_type="classification_binary" if len(classes) == 2 else "classification_multiclass",
    ).fit(frame(source).assign(y=y if len(classes) == 2 else y.astype(str)))
    return float(estimator.estimate(frame(target)).filter(period="analysis").to_df()["accuracy", "value"].iloc[0])


if __name__ == "__main__":
    os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"
    warnings.simplefilter("ignore")
    results = Path(sys.argv[1])
    found = {path.stem: estimate(**np.load(path)) for path in sorted(results.glob("probabilities/*.npz"))}
    (results / "cbpe.json").write_text(json.dumps(found))
