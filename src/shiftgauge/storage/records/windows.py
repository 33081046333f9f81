"""The stored keys of a window's summary, which is a monitor's entry "summary"."""

from typing import Any

from shiftgauge.diagnosis.faults.fault import Doubt, Fault
from shiftgauge.diagnosis.novelty_bound import NoveltyBound
from shiftgauge.diagnosis.parts import Part
from shiftgauge.diagnosis.risk.bands import ScoreBand
from shiftgauge.diagnosis.risk.gaps import Gap
from shiftgauge.diagnosis.risk.review import RiskReview
from shiftgauge.diagnosis.segments.measure import Segment
from shiftgauge.monitoring.summary import BeliefEstimate, LabelEstimate, Screening, WindowDiagnosis, WindowSummary
from shiftgauge.stats.faults.search import Gain
from shiftgauge.storage.records.model import ESTIMATE
from shiftgauge.storage.records.record import Field, Record, json_array, tuple_of
from shiftgauge.storage.records.repairs import RULE

_FIGURES, _TEXTS = json_array(float), tuple[str, ...]

BELIEF_ESTIMATE = Record(
    BeliefEstimate,
    {
        "value": Field("value", _FIGURES),
        "low": Field("low", _FIGURES),
        "high": Field("high", _FIGURES),
        "doubt": Field("parameter_error", _FIGURES),
        "same_shares": Field("at_source_prevalence", _FIGURES),
        "collapsed": Field("collapsed", _TEXTS),
    },
)
LABEL_ESTIMATE = Record(
    LabelEstimate,
    {
        "realised": Field("realised", _FIGURES),
        "value": Field("value", _FIGURES),
        "expected": Field("expected", _FIGURES),
        "thinness": Field("relative_error", _FIGURES),
        "silent": Field("unreached", _FIGURES),
        "unknown": "unknown",
        "by_class": "by_class",
        "complete": "complete",
        "collapsed": Field("collapsed", _TEXTS),
        "largest": Field("influence", _FIGURES),
    },
    optional=["collapsed", "largest"],
)
FAULT = Record(
    Fault,
    {
        "column": "column",
        "kind": "kind",
        "relied_on": "relied_on",
        "message": "message",
        "cost": Field("cost", ESTIMATE),
        "repair": Field("repair", RULE),
        "chance": "chance",
    },
    omit_default=["cost", "repair", "chance"],
)
DOUBT = Record(
    Doubt, {"column": "column", "clause": "clause", "if_broken": "if_broken", "if_sound": "if_sound", "rival": "rival"}
)
PART = Record(
    Part,
    {
        "kind": "kind",
        "message": "message",
        "cost": "cost",
        "variance": "variance",
        "claim": "claim",
        "columns": Field("columns", _TEXTS),
    },
)
NOVELTY = Record(NoveltyBound, {"share": "share", "feared": "in_doubt", "moves": "moves"})
SEGMENT = Record(
    Segment,
    {
        "rule": "rule",
        "kind": "kind",
        "share": "share",
        "metric": Field("metric", ESTIMATE),
        "source_share": "source_share",
        "source_metric": "source_metric",
        "realised": "realised",
    },
    omit_default=["realised"],
    not_stored=["examples", "_rows"],
)
BAND = Record(
    ScoreBand,
    {
        "above": "above",
        "up_to": "up_to",
        "share": "share",
        "source_share": "source_share",
        "mean_score": "mean_score",
        "source_rate": "source_rate",
        "rate": Field("rate", ESTIMATE),
        "realised": "realised",
    },
)
GAP = Record(
    Gap,
    {
        "column": "column",
        "name": "name",
        "source": "source",
        "estimate": Field("estimate", ESTIMATE),
        "realised": "realised",
        "lowest": "lowest",
        "highest": "highest",
    },
)
RISK = Record(
    RiskReview,
    {
        "bands": Field("bands", tuple_of(BAND)),
        "gaps": Field("gaps", tuple_of(GAP)),
        "score_psi": "score_psi",
        "psi": "psi",
    },
)
DIAGNOSIS = Record(
    WindowDiagnosis,
    {
        "asked": Field("asked", tuple[Any, Any]),
        "parts": Field("parts", tuple_of(PART)),
        "fear": Field("novelty", NOVELTY),
        "whole": "whole",
        "segments": Field("segments", tuple_of(SEGMENT)),
        "by": Field("by", tuple_of(SEGMENT)),
        "risk": Field("risk", RISK),
    },
    omit_default=["risk"],
)
SCREENING = Record(Screening, {"unusual": Field("unusual", dict[str, Gain]), "suspected": Field("suspected", _TEXTS)})
_OF_A_WINDOW: dict[str, str | Field] = {
    "first": "first",
    "last": "last",
    "units": "units",
    "labelled": "labelled",
    "foreign": "unseen",
    "measurement": Field("from_labels", LABEL_ESTIMATE),
    "glance": Field("label_free", BELIEF_ESTIMATE),
    "posterior": Field("posterior", BELIEF_ESTIMATE),
    "shift_p_value": "shift_p_value",
    "faults": Field("faults", tuple_of(FAULT)),
    "doubts": Field("doubts", tuple_of(DOUBT)),
    "broken": Field("broken", _TEXTS),
    "sound": Field("sound", _TEXTS),
    "moved": "moved",
    "diagnosis": Field("diagnosis", DIAGNOSIS),
    "screening": Field("screening", SCREENING),
    "effective": "effective",
    "heaviest": "heaviest",
    "is_closer": "is_closer",
    "until_labelled": Field("until_labelled", _TEXTS),
}
WINDOW = Record(
    WindowSummary,
    {"rows": "rows", **_OF_A_WINDOW},
    optional=list(_OF_A_WINDOW),
    omit_default=["doubts", "broken", "sound", "screening", "effective", "heaviest", "is_closer", "until_labelled"],
)
