"""The words that set the target's texts apart from the source's."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.feature_extraction.text import CountVectorizer

from shiftgauge.core.seeds import generator
from shiftgauge.data.domain import Domain
from shiftgauge.diagnosis.moved import sample
from shiftgauge.diagnosis.scored import ScoredRows

_MOST_TEXTS, _MOST_CHARACTERS, _WORDS = 5000, 2000, 8
# A word is shown only if so many texts have it, and if chance would hardly make any word differ as much.
_LEAST_TEXTS, _FALSE_WORD = 5, 0.01


class Word(NamedTuple):
    """A word, and the share of each domain's texts that have it."""

    word: str
    source: float
    target: float


@dataclass(frozen=True)
class Vocabulary:
    """The words of one column that are far commoner in the target, and those that are far rarer."""

    column: str
    commoner: tuple[Word, ...]
    rarer: tuple[Word, ...]


def telling_words(scored: ScoredRows) -> list[Vocabulary]:
    """For each column of text that has any, by a test of two proportions with Bonferroni's correction."""
    rng, found = generator(scored.seed, "words"), []
    for name in (column.name for column in scored.schema.columns if column.kind == "text"):
        source, target = (_texts(domain, name, rng) for domain in (scored.source, scored.target))
        counter = CountVectorizer(binary=True, min_df=_LEAST_TEXTS, token_pattern=r"\b[^\W\d_]{2,30}\b")
        try:
            present = counter.fit_transform([*source, *target])
        except ValueError:  # No word is that common.
            continue
        if not (source and target):
            continue
        before, after = (np.ravel(part.mean(axis=0)) for part in (present[: len(source)], present[len(source) :]))
        pooled = np.ravel(present.mean(axis=0))
        z = (after - before) / np.sqrt(pooled * (1 - pooled) * (1 / len(source) + 1 / len(target)) + 1e-12)
        least, words = norm.isf(_FALSE_WORD / 2 / len(z)), counter.get_feature_names_out()
        commoner, rarer = (
            tuple(
                Word(words[j], before[j], after[j])
                for j in np.argsort(-side, kind="stable")[:_WORDS]
                if side[j] > least
            )
            for side in (z, -z)
        )
        found += [Vocabulary(name, commoner, rarer)] if commoner or rarer else []
    return found


def _texts(domain: Domain, name: str, rng: np.random.Generator) -> list[str]:
    """Distinct ones, so that copies do not make a word seem common."""
    cells: pd.Series = domain.raw.rename(columns=str)[name].iloc[sample(len(domain), _MOST_TEXTS, rng)]
    return list(dict.fromkeys(str(cell)[:_MOST_CHARACTERS] for cell in cells.dropna()))
