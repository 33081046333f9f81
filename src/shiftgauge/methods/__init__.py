"""Learners as scikit-learn estimators: ``fit(X, y, X_target)``, then ``predict`` for the target."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shiftgauge.methods.neural.dann import DANN
    from shiftgauge.methods.neural.hda import HDA
    from shiftgauge.methods.neural.infomax import InfoMax
    from shiftgauge.methods.neural.mcc import MCC
    from shiftgauge.methods.neural.pnu import PNU
    from shiftgauge.methods.neural.source_only import SourceOnly
    from shiftgauge.methods.neural.tri_training import TriTraining
    from shiftgauge.methods.neural.vat import VAT
    from shiftgauge.methods.shallow.class_alignment import ClassAlignment
    from shiftgauge.methods.shallow.coral import CORAL
    from shiftgauge.methods.shallow.linear import Linear, PriorCorrection, Standardise
    from shiftgauge.methods.shallow.self_training import SelfTraining
    from shiftgauge.methods.shallow.trees import Trees

__all__ = [
    "CORAL", "DANN", "HDA", "MCC", "PNU", "VAT", "ClassAlignment", "InfoMax", "Linear", "PriorCorrection",
    "SelfTraining", "SourceOnly", "Standardise", "Trees", "TriTraining",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """The estimators load on first use, so that a saved linear or tree model needs no torch to predict."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    registry = import_module(f"{__name__}.registry")
    return registry.learner_class(registry.CLASS_NAMES[name])


def __dir__() -> list[str]:
    return __all__
