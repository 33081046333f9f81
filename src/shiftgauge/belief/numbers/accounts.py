"""The belief's priors after the evidence, and worlds drawn from them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, softmax
from scipy.stats import qmc

from shiftgauge.belief.numbers.posterior import Likelihood, Normal
from shiftgauge.belief.numbers.priors import Prior
from shiftgauge.belief.numbers.view import View
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array

WORLDS = 256
_CHUNK_CELLS = 500_000


@dataclass(frozen=True, eq=False)
class Accounts:
    """Each prior, and what has become of its unknowns. ``count`` worlds are drawn from them."""

    priors: Sequence[Prior]
    unknowns: Sequence[Normal]
    count: int = WORLDS

    @classmethod
    def of(cls, priors: Sequence[Prior], evidence: Callable[[int], Likelihood] | None = None) -> "Accounts":
        """``evidence`` gives its likelihood under an explanation."""
        if evidence is None:
            return cls(priors, [Normal(each.centre, np.diag(each.sizes), 0.0) for each in priors])
        likelihoods = {number: evidence(number) for number in dict.fromkeys(each.explanation for each in priors)}
        return cls(priors, [likelihoods[each.explanation].posterior(each.centre, each.sizes) for each in priors])

    @cached_property
    def weights(self) -> Array:
        """Each one's."""
        return softmax([np.log(p.weight) + u.log_evidence for p, u in zip(self.priors, self.unknowns, strict=True)])

    @property
    def changed_rule(self) -> float:
        """The weight of a labelling rule that departs further than any explanation allows."""
        return float(self.weights @ [each.changed for each in self.priors])

    def named(self, names: Sequence[str]) -> dict[str, float]:
        """Each explanation's weight by its name, and that of a changed rule, the heaviest first."""
        found: Counter[str] = Counter()
        for prior, weight in zip(self.priors, self.weights.tolist(), strict=True):
            found["a changed labelling rule" if prior.changed else names[prior.explanation]] += weight
        return dict(found.most_common())

    @cached_property
    def worlds(self) -> dict[int, Array]:
        """By explanation, the unknowns of its share of equally likely worlds. They are spread evenly, in pairs."""
        pairs = np.diff(np.round(np.cumsum(self.weights) * self.count / 2), prepend=0).astype(int)
        luck = ndtri(qmc.Sobol(len(self.priors[0].centre), rng=0).random(self.count // 2).clip(1e-4, 1 - 1e-4))
        found: dict[int, list[Array]] = {}
        for prior, (mean, root, _), own in zip(
            self.priors, self.unknowns, np.split(luck, np.cumsum(pairs)), strict=False
        ):
            if len(own):
                steps = own @ root.T
                found.setdefault(prior.explanation, []).extend([mean + steps, mean - steps])
        return {number: np.concatenate(parts) for number, parts in found.items()}

    def labels(self, view: Callable[[int], View], rng: np.random.Generator) -> Iterator[Array]:
        """The labels of some rows in every world, a few worlds at a time, given each explanation's view of them."""
        for number, unknowns in self.worlds.items():
            own = view(number)
            for chunk in np.array_split(
                unknowns, min(-(-len(unknowns) * len(own.centre) // _CHUNK_CELLS), len(unknowns))
            ):
                yield own.drawn(chunk, rng)

    def likeliest(self) -> tuple[int, Array]:
        """The heaviest account's explanation, and its unknowns."""
        best = int(self.weights.argmax())
        return self.priors[best].explanation, self.unknowns[best].mean
