"""Every adaptation method by the name that ``--method`` takes. A new method is one entry here."""

from shiftgauge.methods.base import Learner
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

METHODS: dict[str, type[Learner]] = {
    "source_only": SourceOnly,
    "coral": CORAL,
    "dann": DANN,
    "hda": HDA,
    "infomax": InfoMax,
    "mcc": MCC,
    "prior_correction": PriorCorrection,
    "self_training": SelfTraining,
    "standardise": Standardise,
    "tri_training": TriTraining,
    "vat": VAT,
}
UNADAPTED: dict[str, type[Learner]] = {"trees": Trees, "linear": Linear, "network": SourceOnly}
PARTNERS: dict[str, type[Learner]] = {"vat": VAT, "pnu": PNU}
ESTIMATORS = (*METHODS.values(), *UNADAPTED.values(), *PARTNERS.values())
