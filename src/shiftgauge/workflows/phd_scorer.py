"""PHD as a scorer for scikit-learn's model selection, which needs no target label.

    score(h) = -mean over target rows of P(y != h(x)),  under the belief about the target's labels

That is PHD between a candidate and a partner that keeps its doubts.
"""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.inference import TargetOutputs, infer
from shiftgauge.belief.reference import fit_reference
from shiftgauge.core.errors import InputError
from shiftgauge.core.task import CLASSIFICATION
from shiftgauge.core.types import Array
from shiftgauge.data.intake import read_study
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.methods.effort import Settings
from shiftgauge.workflows.call import call, opened_encoder


@dataclass(frozen=True, eq=False)
class PHDScorer:
    """Called as ``scorer(estimator, X, y)``. It ignores ``X`` and ``y``, and scores the estimator on the target.

    Attributes:
        target: the rows as they were given, which the estimator is asked to predict.
        probabilities: (rows, classes): the partner's.
    """

    target: Any
    classes: Array
    probabilities: Array

    def __call__(self, estimator: Any, X: Any = None, y: Any = None, **_: Any) -> float:
        codes = class_codes(self.classes, np.ravel(estimator.predict(self.target)).tolist())
        if len(codes) != len(self.probabilities) or (codes < 0).all():
            raise InputError("The estimator must predict one of the source's classes for each row of the target.")
        return float(np.mean(self.probabilities[np.arange(len(codes)), codes] * (codes >= 0))) - 1

    def __repr__(self) -> str:
        return f"<shiftgauge PHD scorer on {len(self.probabilities):,} target rows>"


def phd_scorer(
    source: Any,
    target: Any,
    *,
    label: str | int | None = None,
    encoder: Any = None,
    effort: str = "standard",
    seed: int = 0,
    device: str = "auto",
    quiet: bool = False,
    **reading: Unpack[ReadOptions],
) -> PHDScorer:
    """A ``scoring`` for ``GridSearchCV`` and its like: minus a classifier's estimated error on the target.

    The partner is fitted here, once, and serves every candidate. The arguments are as for ``assess``.

    Example:
        >>> import numpy as np
        >>> import shiftgauge as sg
        >>> from sklearn.model_selection import GridSearchCV
        >>> y = np.arange(400) % 2
        >>> X = np.random.default_rng(0).normal(size=(400, 4)) + 2 * y[:, None]
        >>> target = X[:300] + 9  # Every column has drifted.
        >>> scorer = sg.phd_scorer((X, y), target, effort="fast", quiet=True)
        >>> search = GridSearchCV(sg.methods.Linear(), {"scaling": ["source", "per_domain"]}, scoring=scorer)
        >>> search.fit(X, y, X_target=target).best_params_
        {'scaling': 'per_domain'}
    """
    settings = Settings(effort, seed, device)
    with call(quiet, None):
        options: Any = {"label": label, "encoder": opened_encoder(encoder), "device": device}
        study = read_study(source, target, task=CLASSIFICATION, **options, **reading)
        reference = fit_reference(study.schema, study.sources, settings)
        comparison, task, ensemble = Comparison.of(reference, study.target), reference.task, reference.ensemble
        everywhere = ensemble.combined(ensemble.logits(study.target.X, comparison.fold_of_every_row))
        on_target, on_source = map(task.predictions_of, (comparison.on_target, ensemble.on_source))
        outputs = TargetOutputs(task.predictions_of(everywhere), on_target, on_source)
        belief = infer(comparison, task.fit_stacker(reference, outputs.on_source), outputs)
        return PHDScorer(target, study.schema.classes, belief.describe(np.arange(len(study.target))))
