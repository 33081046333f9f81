"""Results built by hand, with any field overridden."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shiftgauge.core.estimate import Estimate, MetricEstimate, Scenario
from shiftgauge.diagnosis.causes.split import Cause
from shiftgauge.diagnosis.faults.fault import Fault
from shiftgauge.diagnosis.segments.measure import Segment
from shiftgauge.metrics.classification import METRICS
from shiftgauge.results.adaptation import Adaptation, Candidate
from shiftgauge.results.assessment import Assessment, ClassEstimate
from shiftgauge.results.audit import Audit
from shiftgauge.results.ranking import RankedSource, Ranking
from tests import logs
from tests.workflows.hand_made import rows_to_label, scored_rows, table


def evidence(suffix=""):
    """A shift in "dose" and "ward". The suffix goes on every name, class and category."""
    source = table(300, 0).assign(y=["healthy" + suffix, "ill" + suffix] * 150)
    target = table(300, 1).assign(dose=lambda t: t["dose"] + 1, ward="east")
    source, target = (t.assign(ward=t["ward"] + suffix[:30]).add_suffix(suffix) for t in (source, target))
    return scored_rows(source, target, label="y" + suffix, predict=lambda rows: (rows.X[:, 1] > 0) * 1)


def around(value, half=0.02, kind="approximate", level=0.95):
    return Estimate(value, value - half, value + half, level, kind)


def assessment(suffix="", **changes):
    fields = {
        "verdict": "harmful",
        "reason": "Accuracy is estimated to fall by 21 points, more than the tolerance of 5.",
        "tolerance": 0.05,
        "metric": "accuracy",
        "metrics": {
            "log_loss": MetricEstimate(around(0.3), around(0.8), around(0.5), "Log loss", False, False),
            "accuracy": MetricEstimate(
                around(0.91),
                around(0.70, 0.11, "empirical", 0.9),
                around(0.21, 0.11, "empirical", 0.9),
                "Accuracy",
                True,
                True,
            ),
        },
        "positive": "ill",
        "faults": (Fault("ward", "frozen", True, "Column 'ward' is frozen."),),
        "causes": (Cause("column", "ward" + suffix, ("ward" + suffix, "dose"), around(0.21), "Ward froze." + suffix),),
        "segments": (Segment("dose < 2" + suffix, "worst", 0.3, around(0.41), 0.2, 0.87),),
        "by": (Segment("ward = east" + suffix, "by", 1.0, None, 0.0, None),),
        "chance_harmful": 0.97,
        "scenarios": (Scenario("broken columns", 0.8, around(0.65)), Scenario("covariate shift", 0.2, around(0.9))),
        "source_accuracy": around(0.91),
        "target_accuracy": around(0.70, 0.11, "empirical", 0.9),
        "accuracy_drop": around(0.21, 0.11, "empirical", 0.9),
        "source_majority_accuracy": 0.55,
        "target_majority_accuracy": 0.38,
        "source_balanced_accuracy": 0.9,
        "target_balanced_accuracy": 0.72,
        "classes": (
            ClassEstimate("healthy", 0.55, 0.38, 0.52, 0.93, 0.81),
            ClassEstimate("ill", 0.45, 0.62, 0.48, 0.87, None),
        ),
        "shift_p_value": 1e-9,
        "domain_auc": 0.93,
        "phd": around(0.27, 0.04, "exact"),
        "source_phd": around(0.06, 0.02, "exact"),
        "phd_p_value": 0.002,
        "partner": "vat",
        "panel": ("linear", "hda"),
        "model_name": "boosted trees",
        "source_name": "north.csv",
        "target_name": "south.csv",
        "source_rows": 1200,
        "target_rows": 800,
        "notes": ("Dropped the column 'id'.",),
        "warnings": ("The class 'ill' has few rows.",),
        "model": object(),
        "predictions": np.array(["ill", "healthy"]),
        "_rows": None,
        "_draw": rows_to_label,
    }
    return Assessment(**fields | changes)


def ranking(names=("north", "east", "west"), **changes):
    sources = tuple(
        RankedSource(
            name=name,
            score=around(0.2 + 0.5 * (place / len(names)) ** 3, 0.04),
            discrepancy=0.15,
            source_accuracy=around(0.88),
            majority_accuracy=0.5,
            rows=1000 + place,
            near_tie=place == 1,
            flags=("missing_classes",) * (place == 2),
            remarks=("It has no rows of the class 'ill'.",) * (place == 2),
        )
        for place, name in enumerate(names)
    )
    fields = {
        "order": list(names),
        "pool": list(names[:2]),
        "measure": "phd",
        "sources": sources,
        "target_name": "south.csv",
        "target_rows": 800,
        "notes": (),
        "warnings": (),
    }
    fields["_metric"] = None if "measure" in changes else METRICS["accuracy"]
    return Ranking(**fields | changes)


def adaptation(steps=40, **changes):
    time = np.linspace(0, 4, steps)
    fall = np.exp(-time)
    hda = {
        "step": np.arange(steps) * 10,
        "loss": 0.2 + fall,
        "cosine": -fall,
        "heuristic_loss": fall / 2,
        "kurtosis_g": time / 4,
        "kurtosis_f": time / 5,
        "kurtosis_h": -time / 4,
        "domain_accuracy_g": 0.5 + fall / 3,
        "domain_accuracy_h": 0.8 - fall / 9,
    }
    fields = {
        "method": "auto",
        "adapted": True,
        "reason": "The adapted models agree with each other more than with the unadapted one.",
        "baseline": "boosted trees",
        "changed": 0.18,
        "candidates": (
            Candidate("boosted trees", False, 0.25, False, 0.91, 0.82),
            Candidate("hda", True, 0.75, False, None, 0.97),
            Candidate("vat", True, 0.0, True, None, 0.4),
        ),
        "source_name": "north.csv",
        "target_name": "south.csv",
        "source_rows": 1200,
        "target_rows": 800,
        "labelled_target_rows": 0,
        "notes": (),
        "warnings": (),
        "history": {
            "hda": {name: series.tolist() for name, series in hda.items()},
            "tri_training": {"step": [1, 2, 3], "phd": [0.3, 0.2, 0.15]},
            "vat": {"step": [0, 10, 20], "loss": [1.0, float("nan"), 0.4]},
        },
    }
    return Adaptation(**fields | changes)


def audit(**changes):
    fields = {
        "accuracy": around(0.74, 0.11, "exact"),
        "target_rows": 800,
        "drawn_rows": 50,
        "labelled_rows": 47,
        "blank_rows": 2,
        "missing_rows": 1,
        "notes": (),
        "warnings": (),
    }
    return Audit(**fields | changes)


def history(column, **fields):
    """Hourly windows across a clock change, in which this column freezes."""
    source, log, labels = logs.stream([0, 0, 1, 1, 1, 0], "frozen column")
    log = logs.timed(log, pd.Timestamp("2024-10-27", tz="Europe/Berlin"), "18s")
    source, log = (table.rename(columns={"a": column}) for table in (source, log))
    return replace(logs.watch(source, log, labels=labels[:700], time="at", every="1h"), **fields)
