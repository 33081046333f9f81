"""ScoredRows without any training: real intake, and predictions and beliefs that the test chooses."""

import numpy as np
import pandas as pd

from shiftgauge.data.intake import read_study
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.measures.audit.design import AuditDesign
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.workflows import audit_rows


def scored_rows(source, target, *, predict=None, reads_raw=False, seed=0, **options):
    """Without ``predict`` the predictions are random. The beliefs always are, leaning to the predictions."""
    study = read_study(source, target, **options)
    rng, shape = np.random.default_rng(0), (len(study.target), len(study.schema.classes))
    predicted = predict(study.target) if predict else rng.integers(shape[1], size=shape[0])
    belief = rng.random(shape, dtype=np.float32)
    belief[np.arange(shape[0]), predicted] += 0.4
    belief /= belief.sum(axis=1, keepdims=True)
    return ScoredRows(study.schema, study.sources[0], study.target, predicted, lambda: belief, predict, reads_raw, seed)


def rows_to_label(scored, budget, path=None):
    """A sheet for accuracy alone."""
    every = np.ones(len(scored.schema.classes), bool)
    aim = AuditDesign("accuracy", ("accuracy",), None, AveragedClasses(every, every))
    return audit_rows.rows_to_label(scored, budget, path, asked=audit_rows.Asked(aim))


def table(rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.normal(50, 10, rows).round(2),
            "dose": rng.normal(0, 1, rows).round(4),
            "weight": rng.normal(70, 9, rows).round(2),
            "ward": rng.choice(["east", "west", "north"], rows),
        }
    )


def audited(classes=("cat", "dog", "horse"), rows=300, target=None, **options):
    """ScoredRows, and true labels that its model gets right on three target rows in four."""
    source = table(120, 0).assign(y=np.resize(np.array(classes), 120))
    target = table(rows, 1) if target is None else target
    evidence = scored_rows(source, target, label="y", **options)
    wrong = np.arange(len(target)) % 4 == 0
    return evidence, evidence.schema.classes[(evidence.predicted + wrong) % len(classes)]
