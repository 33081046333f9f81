"""The belief about a number: the explanations' views of the target, each with priors for its unknowns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.constants import FITTED_FOR_NUMBERS, NumberConstants
from shiftgauge.belief.explanations import drift, faults, population
from shiftgauge.belief.explanations.explanation import Explanation
from shiftgauge.belief.numbers.footing import Footing, Questions, Said
from shiftgauge.belief.numbers.priors import Prior, Signs, priors
from shiftgauge.belief.numbers.reference import SPREAD, NumberReference, RegressionEnsemble
from shiftgauge.belief.numbers.testimony import Testimony
from shiftgauge.belief.numbers.view import DISSENT, View
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array, Matrix
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.column_faults import SEVERE

_LOCAL_COLUMNS, _CHUNK_ROWS = 20, 50_000


class Grounds(NamedTuple):
    """All that the source says: it serves any number of targets.

    Attributes:
        on_source: the view of its own held-out rows.
    """

    reference: NumberReference
    ensemble: RegressionEnsemble
    questions: Questions
    testimony: Testimony | None
    footing: Footing
    on_source: View

    @classmethod
    def of(
        cls, reference: NumberReference, predictions: Predictions | None, ensemble: RegressionEnsemble | None = None
    ) -> "Grounds":
        """With a model's ``predictions`` for the held-out rows, if there is one. ``ensemble`` replaces its own."""
        ensemble, held, X = ensemble or reference.ensemble, reference.held, reference.source.X
        names = list(ensemble.members)
        edges = None if sparse.issparse(X) else np.array([np.fmin.reduce(X), np.fmax.reduce(X)])
        edges = None if edges is None else np.where(np.isnan(edges), [[-np.inf], [np.inf]], edges).astype(np.float32)
        columns = np.argsort(-reference.relevance, kind="stable")[:_LOCAL_COLUMNS]
        questions = Questions(names, edges, reference.scaler, columns[reference.relevance[columns] > 0])
        members = np.array([fit.on_source[:, 0] for fit in ensemble.members.values()])
        within = Questions(names, None, questions.scaler, questions.columns)
        said = within(lambda *_: reference.spread.on_source[:, 0], held.X, members)
        testimony, news = None, np.zeros(len(held.y))
        if predictions is not None:
            testimony = Testimony.of(predictions.codes, said, held.y - ensemble.on_source[:, 0])
            news = testimony.heard(predictions.codes, said)[0]
        footing = Footing.of(said, ensemble.line, held.y, news, names.index("linear") if "linear" in names else None)
        return cls(reference, ensemble, questions, testimony, footing, footing.view(said, news))

    def said(self, X: Matrix, fold: Array) -> Said:
        """What the fits that left out each row's fold say of it."""
        fits = {**self.ensemble.members, SPREAD: self.reference.spread}
        return self.questions(lambda name, rows: fits[name].logits(rows, fold)[:, 0], X)


@dataclass(frozen=True, eq=False)
class NumberBelief:
    """What the target's labels probably are, given its rows and a model's predictions on both domains.

    Attributes:
        on_source, on_target: those predictions, for the reference's held-out rows and the comparison's target rows.
    """

    comparison: Comparison
    grounds: Grounds
    on_source: Predictions
    on_target: Predictions
    constants: NumberConstants = field(default_factory=lambda: FITTED_FOR_NUMBERS)

    @classmethod
    def of(cls, comparison: Comparison, on_source: Predictions, on_target: Predictions) -> "NumberBelief":
        """For one target of a reference."""
        assert isinstance(comparison.reference, NumberReference)
        return cls(comparison, Grounds.of(comparison.reference, on_source), on_source, on_target)

    @cached_property
    def explanations(self) -> Sequence[Explanation]:
        """Those that apply. The first is that nothing changed but the rows."""
        found = (explain(self.comparison) for explain in (population.explain, drift.explain, faults.explain))
        return [each for each in found if each is not None]

    @cached_property
    def signs(self) -> Signs:
        """All that the priors depend on."""
        comparison, plain = self.comparison, self.footing.view(self._said(0))
        names = dict.fromkeys(name for each in self.explanations for name in each.support)
        ours, y = self.grounds.on_source, comparison.reference.held.y
        # A line earned its weight where the trees were near it. One that explains little loses it as they part.
        was, now = (np.mean(view.terms[DISSENT] ** 2) + 1e-300 for view in (ours, plain))
        unexplained = min(np.var(y - ours.centre) / (y.var() + 1e-300), 1)
        retreat = float(self.footing.line[-2] * max(1 - was / now, 0) * unexplained)
        before = np.maximum(self.grounds.ensemble.on_source, plain.floor).mean()
        return Signs(
            support={name: np.array([each.support.get(name, 0.0) for each in self.explanations]) for name in names},
            separation=2 * comparison.domain_test[1] - 1,
            separation_noise=np.sqrt(sum(2 / count for count in comparison.units) / 3),
            moved=float((np.mean(plain.centre + retreat * plain.terms[DISSENT]) - before) / plain.spread.mean()),
            retreat=retreat,
            ambiguous=all(
                each.kind == "rescaled" or each.severity < SEVERE for each in comparison.column_faults.values()
            ),
            unknowns=len(plain.terms) + 1,
        )

    @cached_property
    def priors(self) -> list[Prior]:
        """Each explanation under each size of departure from it."""
        return priors(self.signs, self.constants)

    @cached_property
    def footing(self) -> Footing:
        """The source's, with its terms centred on the target."""
        return self.grounds.footing.anchored(self._said(0))

    def compared(self, number: int) -> View:
        """An explanation's view of the compared rows."""
        return self._view(number, self._said(number), self.on_target)

    def view(self, number: int, X: Matrix, fold: Array, predictions: Predictions) -> View:
        """Its view of any target rows."""
        return self._view(number, self.grounds.said(self.explanations[number].read(X), fold), predictions)

    def expected(self, everywhere: Predictions) -> Array:
        """(rows, 2): each target row's label and the standard deviation of that, by the heaviest explanation."""
        comparison, number = self.comparison, max(self.priors, key=lambda prior: prior.weight).explanation
        parts = []
        for rows in np.array_split(np.arange(len(everywhere)), -(-len(everywhere) // _CHUNK_ROWS)):
            view = self.view(
                number, comparison.whole.X[rows], comparison.fold_of_every_row[rows], everywhere.take(rows)
            )
            parts.append(np.column_stack([view.centre, view.spread * view.shapes.std()]))
        return np.concatenate(parts)

    def _view(self, number: int, said: Said, predictions: Predictions) -> View:
        if (testimony := self.grounds.testimony) is None:
            return self.footing.view(said)
        trust = testimony.trust(self.on_target.codes, self._said(number))
        return self.footing.view(said, *testimony.heard(predictions.codes, said, trust))

    @cached_property
    def _heard(self) -> dict[int, Said]:
        return {}

    def _said(self, number: int) -> Said:
        if number not in self._heard:
            rows = self.explanations[number].read(self.comparison.target.X)
            self._heard[number] = self.grounds.said(rows, self.comparison.fold)
        return self._heard[number]
