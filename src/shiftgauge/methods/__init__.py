"""Learners as scikit-learn estimators: ``fit(X, y, X_target)``, then ``predict`` for the target."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shiftgauge.methods.coral import CORAL
    from shiftgauge.methods.dann import DANN
    from shiftgauge.methods.hda import HDA
    from shiftgauge.methods.infomax import InfoMax
    from shiftgauge.methods.linear import Linear, PriorCorrection, Standardise
    from shiftgauge.methods.mcc import MCC
    from shiftgauge.methods.pnu import PNU
    from shiftgauge.methods.self_training import SelfTraining
    from shiftgauge.methods.source_only import SourceOnly
    from shiftgauge.methods.trees import Trees
    from shiftgauge.methods.tri_training import TriTraining
    from shiftgauge.methods.vat import VAT

__all__ = [
    "CORAL", "DANN", "HDA", "MCC", "PNU", "VAT", "InfoMax", "Linear", "PriorCorrection", "SelfTraining",
    "SourceOnly", "Standardise", "Trees", "TriTraining",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """The estimators load on first use, so that a saved linear or tree model needs no torch to predict."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return next(kind for kind in import_module(f"{__name__}.registry").ESTIMATORS if kind.__name__ == name)


def __dir__() -> list[str]:
    return __all__
