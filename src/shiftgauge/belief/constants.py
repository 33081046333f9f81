"""Every constant that was fitted to results. ``python -m benchmarks.fit_constants`` writes ``FITTED``."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """What sets the weight of each world. Odds are logarithms, against "other rows, same rule".

    Attributes:
        shares_odds, drift_odds, faults_odds, clusters_odds: each explanation's odds before the target is seen.
        shares_fit: what it adds that new class shares account for the whole move in the columns' means.
        nearness: what it adds that an explanation brings the target's rows e times nearer to the source's.
        distrust: how fast a model's outputs lose their say as it answers like rows differently.
        onset: how soon the unknowns reach their full size as the domains can be told apart.
        flattening: how far the log of the log-odds' slope falls once the domains differ.
        steepening: how far it rises as the rows themselves move between the classes.
        flattening_by_dissent: how far it falls as an adapted learner parts from the unadapted ones.
        slope_spread, shift_spread: the scale of each unknown once the domains differ.
        slope_spread_by_distance, shift_spread_by_distance: what each gains as the target leaves the source's rows.
    """

    shares_odds: float
    drift_odds: float
    faults_odds: float
    clusters_odds: float
    shares_fit: float
    nearness: float
    distrust: float
    onset: float
    flattening: float
    steepening: float
    flattening_by_dissent: float
    slope_spread: float
    shift_spread: float
    slope_spread_by_distance: float
    shift_spread_by_distance: float


# What evidence may find: the same labelling rule, other base rates, noisier labels, or another rule in some regions.
# Each has a prior weight, and adds these ``Scales``. They are round numbers, chosen among a few on the natural shifts.
RULES = (
    (0.9, (0, 0, 0, 0, 0)),
    (0.04, (0, 0, 1, 0, 0)),
    (0.03, (0.7, 0, 0, 0, 0)),
    (0.03, (0.7, 0.3, 0.3, 1, 0.5)),
)

# The prior on how much of what a learner's last fit adds to its cross-fitted copies is true: from half to all of it.
NEWS, NEWS_SPREAD = 0.75, 0.25

# How many times a loss under some explanation counts against a gain, when ``adapt`` weighs leaving the baseline.
# ``python -m benchmarks.adapt`` shows what other values would give, and chooses one without each family in turn.
CAUTION = 4
# An explanation of this weight forbids a move under which it expects to lose more than so much. A lighter one tolerates
# more, and one of ``LEAST_FOR_NEW_ROWS`` anything.
VETO, TOLERATED = 0.2, 0.005

# The prior of a monitor's forecasts: round numbers, chosen on generated streams and on electricity prices. For each of
# the four unknowns, its standard deviation (the level's is the source's own error) and what it keeps over a window.
STREAM_SIZES, STREAM_MEMORY = (0, 1, 0.25, 1), (1, 0.98, 0.99, 0.99)
# The share of the belief's doubt that is new in each window, and the chance a window that the stream changes its ways.
FRESH_DOUBT, SWITCH = 0.5, 0.03
# The chance a window that the level jumps, and by how much, in a metric's spread a row.
JUMP, JUMP_SIZE = 0.01, 0.3
# How fast the log-odds of a stream fall with the size of its steps, in the same unit.
CALM = 20


@dataclass(frozen=True)
class NumberConstants:
    """The same where the label is a number. Sizes are in a row's own spread, once the domains differ.

    Attributes:
        drift_odds: as in ``Constants``, whose other odds hold here too.
        carry: how much further the labels move than the centres did.
        shift, slope: the scale of each unknown.
        widening, width: the centre and the scale of the logarithm of a factor on the spread.
    """

    drift_odds: float
    carry: float
    shift: float
    slope: float
    widening: float
    width: float


# For a number: the weight of each prior, a factor on the unknowns' scales, and the size of a change of rule.
NUMBER_SIZES = ((0.45, 0.5, 0), (0.38, 1.2, 0), (0.14, 2.5, 0), (0.025, 1.2, 2), (0.005, 1.2, 40))
# The prior on each unknown that is a share of a term, and its centre for a model's outputs that are in doubt.
SHARE_SPREAD, DOUBTED_NEWS = 0.3, 0.2
# The least weight of "other rows, same rule" beside a new scale of some columns: enough for a range to span both.
# ``adapt`` keeps to it for classes too.
LEAST_FOR_NEW_ROWS = 0.15
# The belief's shape of errors counts as so many labels, against what the labelled rows' own errors show.
WORTH_IN_LABELS = 60
# The power of a numeric label's likelihood. It is under 1, as a target's errors have a shape of their own. ``adapt``
# weighs its voices for classes by the same power, as none of them is wholly right.
LABEL_POWER = 0.7

FITTED_FOR_NUMBERS = NumberConstants(
    drift_odds=-2.02,
    carry=0.45,
    shift=0.58,
    slope=0.14,
    widening=0.02,
    width=0.16,
)

FITTED = Constants(
    shares_odds=-3.38,
    drift_odds=-0.72,
    faults_odds=0.06,
    clusters_odds=2.24,
    shares_fit=4.43,
    nearness=4.65,
    distrust=2.79,
    onset=10.68,
    flattening=0.11,
    steepening=1.02,
    flattening_by_dissent=1.79,
    slope_spread=0.2,
    shift_spread=0.26,
    slope_spread_by_distance=0.36,
    shift_spread_by_distance=0.47,
)
