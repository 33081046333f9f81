"""Every learner by name. A new method is one entry here. Each loads on first use, as the networks bring in torch."""

from importlib import import_module

from shiftgauge.core.libraries import require_torch
from shiftgauge.core.task import CLASSIFICATION, TaskName
from shiftgauge.methods.base import Learner

ZERO_SHOT = "zero_shot"
# For each name, its module and its class.
_CLASSIFIERS = {
    "source_only": ("neural.source_only", "SourceOnly"),
    "class_alignment": ("shallow.class_alignment", "ClassAlignment"),
    "coral": ("shallow.coral", "CORAL"),
    "dann": ("neural.dann", "DANN"),
    "hda": ("neural.hda", "HDA"),
    "infomax": ("neural.infomax", "InfoMax"),
    "mcc": ("neural.mcc", "MCC"),
    "prior_correction": ("shallow.linear", "PriorCorrection"),
    "self_training": ("shallow.self_training", "SelfTraining"),
    "standardise": ("shallow.linear", "Standardise"),
    "tri_training": ("neural.tri_training", "TriTraining"),
    "vat": ("neural.vat", "VAT"),
    "pnu": ("neural.pnu", "PNU"),
    "trees": ("shallow.trees", "Trees"),
    "linear": ("shallow.linear", "Linear"),
    "network": ("neural.source_only", "SourceOnly"),
    ZERO_SHOT: ("shallow.zero_shot", "ZeroShot"),
}
_REGRESSORS = {
    "trees": ("regression.trees", "Trees"),
    "linear": ("regression.linear", "Ridge"),
    "spread": ("regression.trees", "Spread"),
    "coral": ("regression.linear", "CORAL"),
    "dann": ("regression.networks", "DANN"),
    "network": ("regression.networks", "SourceOnly"),
}
NUMBER_METHODS = ("source_only", "importance_weighting", "coral", "dann")
UNADAPTED = ("trees", "linear", "network")
PARTNERS = ("vat", "pnu")
# What ``--method`` takes.
METHODS = tuple(name for name in _CLASSIFIERS if name not in (*UNADAPTED, ZERO_SHOT, "pnu"))
CLASS_NAMES = {kind: name for name, (_, kind) in _CLASSIFIERS.items()}


def learner_class(name: str, task: TaskName = CLASSIFICATION) -> type[Learner]:
    """The class of the learner called ``name``, for classification or for regression."""
    module, kind = (_CLASSIFIERS if task == CLASSIFICATION else _REGRESSORS)[name]
    if module.startswith("neural.") or module.endswith(".networks"):
        require_torch("A network, as for rows of pixels," if name == "network" else f"{kind} is a network, and")
    return getattr(import_module(f"shiftgauge.methods.{module}"), kind)
