"""The scikit-learn interface that every method shares."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.parse.labels.placeholders import is_unlabelled
from shiftgauge.data.read.formats.datasets import is_dataset
from shiftgauge.methods.inputs import at_length, checked_weights, rows_and_labels
from shiftgauge.methods.predictors import Predictor
from shiftgauge.methods.problem import Problem


class Learner(ClassifierMixin, BaseEstimator):
    """A classifier fitted to a labelled source and an unlabelled target, which then predicts for the target.

    A subclass implements ``_solve``, or ``_solve_all`` if it can fit several problems faster than one by one.
    """

    _needs_target: ClassVar[bool] = True
    # Importing SKADA turns on scikit-learn's metadata routing, which passes on only what an estimator asks for.
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ("X_target", "sample_weight", "sample_domain", "X_labelled", "y_labelled"), True
    )
    __metadata_request__predict: ClassVar = {"sample_domain": True}
    __metadata_request__predict_proba: ClassVar = {"sample_domain": True}
    __metadata_request__decision_function: ClassVar = {"sample_domain": True}
    __metadata_request__score: ClassVar = {"sample_domain": True, "sample_weight": True}

    # For target rows and for source rows. They differ where each domain has its own statistics.
    _predictor: Predictor
    _source_predictor: Predictor

    def fit(
        self,
        X: Any,
        y: Any = None,
        X_target: Any = None,
        *,
        sample_weight: Any = None,
        sample_domain: Any = None,
        X_labelled: Any = None,
        y_labelled: Any = None,
    ) -> Self:
        """Fit to the source ``X, y`` and the unlabelled ``X_target``.

        Rows are numbers, dense or sparse, NaN where missing; images are (rows, channels, height, width).
        They may come as a torch Dataset or a tokenizer's output, which for ``X`` may hold the labels too.

        Args:
            sample_weight: how much each row of ``X`` counts in the source's loss. Only the ratios matter.
            sample_domain: an integer for each row of ``X``, as in SKADA. A negative one marks a target row,
                whose entry in ``y`` is never read; the others tell several sources apart.
            X_labelled, y_labelled: labelled target rows, for semi-supervised adaptation.
        """
        if is_dataset(y):
            raise InputError("The second argument is y, and this is a Dataset. Pass the target as X_target=.")
        X, own_labels = rows_and_labels(X, "X")
        y = own_labels if y is None else y
        X_target, (X_labelled, own_labels) = (
            rows_and_labels(X_target, "X_target")[0],
            rows_and_labels(X_labelled, "X_labelled"),
        )
        y_labelled = own_labels if y_labelled is None else y_labelled
        if self._reads_tokens():
            X = at_length(
                np.asarray(X), max(np.shape(each)[1] for each in (X, X_target, X_labelled) if each is not None)
            )
        X, shape = self._rows(X, "X", reset=True)
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        with _as_input_error("y must hold one class for each row."):
            y = column_or_1d(y, warn=True)
        domain = np.zeros(len(y), int) if sample_domain is None else np.asarray(sample_domain).ravel()
        if not X.shape[0] == len(y) == len(domain):
            raise InputError(f"X has {X.shape[0]} rows, y {len(y)} and sample_domain {len(domain)}: they must match.")
        if X_target is not None and (domain < 0).any():
            raise InputError("Give the target once: as X_target, or as negative values of sample_domain.")
        target = X[domain < 0] if (domain < 0).any() else None
        target = target if X_target is None else self._rows_like(X, X_target, "X_target")
        if (X_labelled is None) != (y_labelled is None):
            raise InputError("Pass X_labelled and y_labelled together.")

        weights = checked_weights(sample_weight, len(y))
        counts = (domain >= 0) & (weights > 0)
        X, y, domain, weights = X[counts], y[counts], domain[counts], weights[counts]
        with _as_input_error("y must hold classes."):
            check_classification_targets(y)
        classes, codes = np.unique(y if y_labelled is None else np.append(y, y_labelled), return_inverse=True)
        if len(classes) < 2:
            raise InputError("The source needs at least two classes, and has one class.")
        if target is None and self._needs_target:
            notes.warn(f"{type(self).__name__} got no X_target or sample_domain, so it has nothing to adapt to.")
            target = X
        labelled = None if X_labelled is None else (self._rows_like(X, X_labelled, "X_labelled"), codes[len(y) :])
        domain = np.unique(domain, return_inverse=True)[1]
        relative = weights / weights.mean() if np.ptp(weights) else None
        self._solve_all([self], [Problem(X, codes[: len(y)], len(classes), shape, target, domain, labelled, relative)])
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any, *, sample_domain: Any = None) -> Array:
        """Class probabilities in the order of ``classes_``. Rows are the target's unless ``sample_domain`` >= 0."""
        return self._by_domain(X, sample_domain, lambda for_source, rows: self._predictor_for(for_source)(rows))

    def decision_function(self, X: Any, *, sample_domain: Any = None) -> Array:
        """Each class's logit; of two classes, the log-odds of the second."""
        logits = self._by_domain(
            X, sample_domain, lambda for_source, rows: self._predictor_for(for_source).logits(rows)
        )
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def _predictor_for(self, source: bool) -> Predictor:
        return self._source_predictor if source else self._predictor

    def _by_domain(self, X: Any, sample_domain: Any, compute: Callable[[bool, Matrix], Array]) -> Array:
        """``compute`` for each row, which is told whether its rows are the source's."""
        check_is_fitted(self)
        X, _ = self._rows(rows_and_labels(X, "X")[0], "X")
        values = compute(False, X)
        if sample_domain is not None and (source := np.broadcast_to(np.ravel(sample_domain), X.shape[0]) >= 0).any():
            values[source] = compute(True, X[source])
        return values

    def predict(self, X: Any, *, sample_domain: Any = None) -> Array:
        """The most probable class of each row."""
        best = self.predict_proba(X, sample_domain=sample_domain).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, *, sample_domain: Any = None) -> float:
        """Accuracy, without the rows whose label is masked, as SKADA masks the target's with -1."""
        X, own_labels = rows_and_labels(X, "X")
        if y is None and own_labels is None:
            raise InputError("score needs labels. Pass y.")
        y = np.asarray(own_labels if y is None else y).ravel()
        right = self.predict(X, sample_domain=sample_domain) == y
        labelled = ~self._masked(y, sample_domain)
        if not labelled.any():
            raise InputError("Every label in y is masked, so there is no row to score. Pass some true labels.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        return float(np.average(right[labelled], weights=weights))

    def _masked(self, y: Array, sample_domain: Any) -> Array:
        """The rows whose label is no class and a placeholder, or all target rows if each has the label -1."""
        labels = pd.Series(y)
        minus_one = labels.isin([-1, "-1"]).to_numpy()
        masked = is_unlabelled(labels, self.classes_) | (minus_one & ~labels.isin(self.classes_).to_numpy())
        target = np.zeros(len(y), bool) if sample_domain is None else np.asarray(sample_domain).ravel() < 0
        return masked | target if minus_one[target].all() else masked

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _rows(self, X: Any, name: str, *, reset: bool = False) -> tuple[Matrix, tuple[int, ...]]:
        """Flat rows of float32, and the shape that one had. Columns must have the names and order of the source's."""
        with _as_input_error(f"{name} must be an array of numbers; sg.adapt takes raw tables."):
            rows = check_array(X, accept_sparse="csr", dtype=np.float32, allow_nd=True, ensure_all_finite="allow-nan")
        rows = at_length(rows, self.n_features_in_) if self._reads_tokens() and not reset else rows
        flat = rows if rows.ndim == 2 else rows.reshape(len(rows), -1)
        with _as_input_error(f"The columns of {name} must match those of the source."):
            validate_data(self, X if hasattr(X, "columns") else flat, reset=reset, skip_check_array=True)
        return flat, rows.shape[1:]

    def _rows_like(self, source: Matrix, X: Any, name: str) -> Matrix:
        """``X`` as flat rows that are sparse if ``source`` is, and dense otherwise."""
        X, _ = self._rows(X, name)
        if sparse.issparse(source):
            return sparse.csr_matrix(X)
        return X.toarray() if sparse.issparse(X) else X

    def _reads_tokens(self) -> bool:
        """Whether rows are token ids, which may be of any length."""
        return False

    def _is_light(self, problem: Problem) -> bool:
        """Whether the fit keeps to one core and releases the GIL, so that others can run beside it."""
        return False

    @classmethod
    def _solve_all(cls, learners: Sequence[Self], problems: Sequence[Problem]) -> None:
        for learner, problem in zip(learners, problems, strict=True):
            learner._source_predictor, learner._predictor = learner._solve(problem)

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        """The predictors for source rows and for target rows."""
        raise NotImplementedError


def fit_together(learners: Sequence[Learner], problems: Sequence[Problem]) -> None:
    """Fit each learner to its problem. Networks of one shape and settings train as one stack."""
    for kind in {type(learner): None for learner in learners}:
        pairs = [pair for pair in zip(learners, problems, strict=True) if type(pair[0]) is kind]
        kind._solve_all([learner for learner, _ in pairs], [problem for _, problem in pairs])
    for learner, problem in zip(learners, problems, strict=True):
        learner.classes_ = np.arange(problem.classes)
        learner.n_features_in_ = int(np.prod(problem.X.shape[1:]))


@contextmanager
def _as_input_error(remedy: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{remedy} {error}") from error
