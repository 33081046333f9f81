"""Every adaptation method by the name that ``--method`` takes. A new method is one line here."""

from shiftgauge.methods.base import Learner
from shiftgauge.methods.coral import CORAL
from shiftgauge.methods.dann import DANN
from shiftgauge.methods.hda import HDA
from shiftgauge.methods.infomax import InfoMax
from shiftgauge.methods.mcc import MCC
from shiftgauge.methods.source_only import SourceOnly
from shiftgauge.methods.tri_training import TriTraining
from shiftgauge.methods.vat import VAT

METHODS: dict[str, type[Learner]] = {
    "source_only": SourceOnly,
    "coral": CORAL,
    "dann": DANN,
    "hda": HDA,
    "infomax": InfoMax,
    "mcc": MCC,
    "tri_training": TriTraining,
    "vat": VAT,
}
