"""Every kind of fitted model. A new one is one entry here."""

from typing import Any

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import is_a
from shiftgauge.models.calling import Adapter
from shiftgauge.models.kinds import boosters, estimators, functions, hugging_face, modules, onnx_sessions
from shiftgauge.models.rows import Layout


def adapter_for(model: Any, layout: Layout, role: str) -> Adapter:
    """The adapter of the first kind of model that ``model`` is."""
    owner = getattr(model, "__self__", None)
    if getattr(model, "__name__", "") in ("predict", "predict_proba") and hasattr(owner, "predict"):
        model = owner  # The estimator records its columns, and its bound method does not.
    kinds = (
        (is_a(model, "shiftgauge", "Model"), estimators.saved),
        (is_a(model, "torch", "Module"), modules.adapter),
        (is_a(model, "transformers", "Pipeline"), hugging_face.adapter),
        (is_a(model, "onnxruntime", "InferenceSession"), onnx_sessions.adapter),
        (boosters.is_booster(model), boosters.adapter),
        (hasattr(model, "predict"), estimators.adapter),
        (callable(model), functions.adapter),
    )
    make = next((make for fits, make in kinds if fits), None)
    if isinstance(model, type):
        raise InputError(f"The {role} is the class {model.__name__}. Pass an instance of it.")
    if make is None:
        raise InputError(
            f"The {role} must be a scikit-learn estimator, a booster, a torch module, a Hugging Face pipeline, "
            f"a function of rows, a saved model, or have a predict method; {model!r:.80} is none of these."
        )
    return make(model, layout)
