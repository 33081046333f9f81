"""``auto`` for classes: the belief as voices, the evidence on them, and how far to go from the baseline."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.evidence.departures import regions_of
from shiftgauge.belief.explanations.registry import explanations_of
from shiftgauge.belief.ranges import LEVEL
from shiftgauge.belief.saved.blend import Blend
from shiftgauge.belief.saved.caution import SLIGHT, Move, Moves
from shiftgauge.belief.saved.goal import Goal, answered
from shiftgauge.belief.saved.update import Known, Update
from shiftgauge.belief.saved.voices import Voice, beside, blend_of, heeding, normalised_weights, voices_of
from shiftgauge.belief.verdict import SIGNIFICANCE
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.scaling import subsample
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.stacking import bounded, fit_stack, normalised
from shiftgauge.workflows.adaptation.candidates import Candidates, Fitted
from shiftgauge.workflows.adaptation.own_model import OwnModel

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS, _LABELLED_CELLS = 10_000, 1000, 50_000, 6000
# The prior weight of each learner that is refitted with the labelled target rows.
_REFITTED = 0.05
# A lighter voice is not worth running its learners for.
_LEAST_VOTE = 0.02
# The corrected scores are saved if they bring this much of what the belief would.
_NEARLY = 0.9


class Decision(NamedTuple):
    """The voices that are saved, with their votes as weights, and the move that they make, if any."""

    voices: list[Voice]
    gains: Array
    move: Move | None


@dataclass(frozen=True, eq=False)
class Auto:
    """Each step of the choice, worked out when it is first needed.

    Attributes:
        shares: (2, classes): the least and the most of each class, if any share is known.
    """

    candidates: Candidates
    goal: Goal
    own: OwnModel | None
    shares: Array | None

    @cached_property
    def belief(self) -> Belief:
        """That of ``assess``, beside the baseline's outputs."""
        comparison, plain = self.candidates.comparison, self.candidates.plain
        if self.own is not None:
            outputs = self.own.outputs.on_source, self.own.outputs.on_target
        else:
            sides = np.exp(plain.on_source), plain(comparison.target.X)
            outputs = answered(sides[0], self.source_gains), answered(sides[1], self.source_gains)
        return Belief(comparison, explanations_of(comparison), *outputs)

    @property
    def has_moved(self) -> bool:
        """Whether target rows can be told from source rows."""
        return self.candidates.comparison.domain_test[0] <= SIGNIFICANCE

    @property
    def has_evidence(self) -> bool:
        """Whether anything is known of the target's labels."""
        return self.candidates.labelled is not None or self.shares is not None

    @cached_property
    def followers(self) -> dict[Fitted, bool]:
        """The learners of the target's clusters, and whether each collapsed."""
        found = self.candidates.followers(self.belief, self.shares) if self.has_moved else []
        return {each: self.candidates.collapsed(each) for each in found}

    @cached_property
    def refitted(self) -> list[Fitted]:
        """The learners that only labelled target rows make."""
        return self.candidates.refitted()

    @cached_property
    def prior(self) -> list[Voice]:
        """The voices before the evidence."""
        plain, linear = self.candidates.plain, self.candidates.unadapted["linear"]
        followers = {each.name: each.predictor for each, collapsed in self.followers.items() if not collapsed}
        voices = voices_of(self.belief, plain.voice, linear.predictor, followers)
        voices = voices if self.has_moved else normalised_weights(voices[:1])
        voices += [Voice(each.name, _REFITTED, {each.predictor: 1.0}) for each in self.refitted]
        if self.own is not None:
            views, y = self._heard(self.own.outputs.on_source), self.candidates.comparison.reference.held.y
            stack = beside(self.baseline, plain.on_source, views, y, self.candidates.comparison.units[0])
            trust = float((1 - self.belief.signs.lost[0]) ** self.belief.constants.distrust)
            voices = heeding(voices, plain.voice, stack, trust)
        return normalised_weights(voices)

    @cached_property
    def baseline(self) -> Voice:
        """The unadapted model, or the user's. Outputs that are no probabilities are calibrated on the source."""
        if self.own is None:
            return self.candidates.plain.voice
        outputs = self.own.outputs
        if outputs.on_source.probabilities:
            return Voice(outputs.name, 1.0, {1: 1.0})
        return replace(
            self._of_outputs(self._heard(outputs.on_source), self.candidates.comparison.reference.held.y),
            name=outputs.name,
        )

    @cached_property
    def rows(self) -> Array:
        """The positions, among the compared target rows, of those on which moves are judged."""
        comparison = self.candidates.comparison
        most = int(np.clip(_MOST_CELLS // len(self.source_gains), _FEWEST_ROWS, _MOST_ROWS))
        return np.sort(
            generator(comparison.reference.settings.seed, "moves").permutation(len(comparison.target))[:most]
        )

    @cached_property
    def update(self) -> Update:
        """The voices and what is known."""
        comparison, labelled = self.candidates.comparison, self.candidates.labelled
        X, predictions, views = self._X, self._answers.codes, self._views
        known = Known(np.zeros(0, int), np.zeros(0, int), self.shares)
        if labelled is not None:
            some = subsample(labelled.X, max(500, _LABELLED_CELLS // len(self.source_gains)))
            rows, known = labelled.X[some], Known(labelled.y[some], labelled.units[some], self.shares)
            said = None if self.own is None or self.own.on_labelled is None else self.own.on_labelled.take(some)
            more = self._blend.views(rows, None if said is None else self._heard(said))
            for each in (*self.followers, *self.refitted):
                if each.on_labelled is not None and each.predictor in self._blend.predictors:
                    more[self._blend.predictors.index(each.predictor)] = bounded(each.on_labelled[some])
            said = said or answered(self._blend.voices(more)[0], self.source_gains)
            X = sparse.vstack([X, rows], format="csr") if sparse.issparse(X) else np.concatenate([X, rows])
            predictions, views = np.append(predictions, said.codes), np.concatenate([views, more], axis=1)
        parts = zip(self._blend.weights[1:], self._blend.intercepts[1:], strict=True)
        logs = np.array([normalised(np.tensordot(weights, views, 1) + shift) for weights, shift in parts])
        return Update(self.belief, self.prior, logs, predictions, regions_of(comparison.reference.located(X)), known)

    @cached_property
    def voices(self) -> list[Voice]:
        """Those that count after the evidence."""
        voices = self.update.informed() if self.has_evidence else self.prior
        least = min(_LEAST_VOTE, max(each.weight for each in voices))
        return normalised_weights([each for each in voices if each.weight >= least])

    @cached_property
    def moves(self) -> Moves:
        """From the baseline to those."""
        start, *voices = self.said([self.baseline, *self.voices])
        return Moves(self.goal, self._answers, start, np.array(voices), np.array([v.weight for v in self.voices]))

    @cached_property
    def corrected(self) -> tuple[Voice, Move] | None:
        """The user's outputs with the slope and the shifts that bring them closest to what the belief would save."""
        if self.own is None:
            return None
        best = self.moves.best() or self.moves.path[-1]
        assert best.predictions.scores is not None
        voice = replace(self._of_outputs(self._given, best.predictions.scores), name=f"{self.baseline.name}, corrected")
        return voice, self.moves.by(self.said([voice])[0])

    @cached_property
    def decision(self) -> Decision:
        """The smallest change that brings what there is to gain."""
        moves, best = self.moves, self.moves.best()
        if best is not None and self.corrected is not None and moves.is_worthwhile(smallest := self.corrected[1]):
            wanted = moves.weights @ best.expected
            enough = moves.weights @ smallest.expected >= min(_NEARLY * wanted, wanted - SLIGHT * moves.unit)
            if enough and self.gain(smallest).value > 0:
                return Decision([self.corrected[0]], smallest.gains, smallest)
        return self.along(best)

    def along(self, move: Move | None) -> Decision:
        """A move on the path from the baseline to the voices, or none if the unknowns take its gain away."""
        if move is None or self.gain(move).value <= 0:
            return Decision([self.baseline], self.source_gains, None)
        voices = [replace(each, weight=move.share * each.weight) for each in self.voices]
        return Decision([replace(self.baseline, weight=1 - move.share), *voices], move.gains, move)

    def gain(self, move: Move | None) -> Estimate:
        """What a move gains over the baseline, in worlds that depart from the voices as real shifts do."""
        if move is None:
            return Estimate(0.0, 0.0, 0.0, LEVEL, "exact")
        gains = np.concatenate(
            [self.goal.merit(move.predictions, y) - self.goal.merit(self._answers, y) for y in self._worlds]
        )
        value, (low, high) = float(gains.mean()), np.quantile(gains, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
        return Estimate(value, min(low, value), max(high, value), LEVEL, "empirical")

    def saved(self, voices: list[Voice], gains: Array) -> Blend:
        """These voices as a model."""
        return blend_of(voices, 0 if self.own is None else len(self._given), gains)

    def said(self, voices: list[Voice]) -> Array:
        """(voices, rows, classes): their probabilities for the judged rows."""
        blend, known = self.saved(voices, self.source_gains), self._blend.predictors
        places = [*map(known.index, blend.predictors), *range(len(known), len(self._views))]
        return blend.voices(self._views[places])

    @cached_property
    def source_gains(self) -> Array:
        """The baseline decides for the metric too, as is best on the source."""
        on_source = softmax(self.candidates.plain.on_source, axis=1)
        return self.goal.gains(on_source, on_source)

    @cached_property
    def _worlds(self) -> list[Array]:
        return list(self.update.labellings(generator(self.candidates.comparison.reference.settings.seed, "gain")))

    @cached_property
    def _X(self) -> Matrix:
        return self.candidates.comparison.target.X[self.rows]

    @cached_property
    def _answers(self) -> Predictions:
        """The baseline's, with probabilities where the metric needs them and the user's model has none."""
        predictions = self.belief.on_target.take(self.rows)
        if predictions.probabilities or self.goal.metric.needs == "classes":
            return predictions
        return Predictions(predictions.codes, self.said([self.baseline])[0], probabilities=True)

    @cached_property
    def _given(self) -> Array:
        return self._heard(self.belief.on_target.take(self.rows))

    @cached_property
    def _blend(self) -> Blend:
        return self.saved([self.baseline, *self.prior], self.source_gains)

    @cached_property
    def _views(self) -> Array:
        return self._blend.views(self._X, None if self.own is None else self._given)

    def _heard(self, predictions: Predictions) -> Array:
        assert self.own is not None and self.own.start.hearing is not None
        return self.own.start.hearing(predictions)

    @staticmethod
    def _of_outputs(views: Array, y: Array) -> Voice:
        """The user's scores, or without any the answers, with the slope and the shifts that fit these labels."""
        stack = fit_stack([views[-1]], y, [1.0])
        return Voice("", 1.0, {len(views) - 1: float(stack.weights[0])}, stack.intercepts)
