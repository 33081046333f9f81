"""What the network methods share: their settings, the supervised loss, and training several problems as one stack."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from shiftgauge.core import devices
from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.libraries import is_a, torch_turn
from shiftgauge.core.seeds import derive, generator
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.base import Learner
from shiftgauge.methods.dense import DENSE_SLOPES, Dense
from shiftgauge.methods.inputs import seed_of
from shiftgauge.methods.neural.fitted import as_module
from shiftgauge.methods.predictors import Net, Predictor, absent_offset, shaped
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import Scaler
from shiftgauge.training.batches import Batch, Part, Rows, chunks
from shiftgauge.training.layers import freeze_statistics, has_statistics
from shiftgauge.training.loop import Member, seeded, train
from shiftgauge.training.networks import Architecture, head
from shiftgauge.training.objective import Objective, Plan
from shiftgauge.training.tokens import reads_tokens

_STATISTICS_ROWS = 4096
# A pretrained transformer's share of the heads' rate. At the whole of it, it would lose what it has learnt.
_PRETRAINED_RATE = 0.01


class Trained(NamedTuple):
    """A fitted network, with the batch-norm statistics for each domain's rows, and the shape that it takes a row in."""

    for_source: nn.Module
    for_target: nn.Module
    architecture: Architecture
    shape: tuple[int, ...]
    sparse: bool


class Classifier(Objective):
    """A body and a head, and the supervised loss that every method starts from."""

    # The hidden widths of the head that ``finished`` returns.
    hidden: tuple[int, ...] = ()

    def __init__(self, body: nn.Module, width: int, classes: int) -> None:
        super().__init__(body)
        self.head = head(width, classes, self.hidden)

    def logits(self, x: Tensor) -> Tensor:
        """Class logits, in float32 whatever the precision of the products."""
        return self.head(self.body(x)).float()

    @staticmethod
    def on_labels(logits: Tensor, y: Tensor) -> Tensor:
        """Each member's loss on labelled rows."""
        return cross_entropy(logits, y)

    def forward(self, batch: Batch, step: Tensor) -> Tensor:
        labelled = supervised(batch)
        return self.on_labels(self.logits(labelled.x), labelled.y)

    def finished(self) -> nn.Module:
        """The network to keep: the body, then a head as ``training.networks.head`` builds it."""
        return nn.Sequential(self.body, self.head)


def supervised(batch: Batch) -> Part:
    """The batch's labelled rows: the source's, and then the labelled target's if there are any."""
    if "labelled" not in batch:
        return batch["source"]
    return Part(*(torch.cat(pair, dim=1) for pair in zip(batch["source"], batch["labelled"], strict=True)))


def cross_entropy(logits: Tensor, y: Tensor) -> Tensor:
    """Each member's mean cross-entropy."""
    return -logits.log_softmax(-1).gather(-1, y[..., None]).mean((1, 2))


def entropy(p: Tensor) -> Tensor:
    """The entropy of each distribution along the last axis."""
    return -(p * torch.log(p + 1e-5)).sum(-1)


def ramp(step: Tensor, scale: float) -> Tensor:
    """2 / (1 + exp(-step / scale)) - 1: the weight that brings a target loss in gently, from 0 towards 1."""
    return torch.tanh(step / (2 * scale))


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkLearner(TransformerMixin, Learner, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A method that trains a network.

    Args:
        network: "auto", an architecture's name, or your own torch module. The module is copied, its output is
            taken as features, and the method adds its heads. If it embeds its input, rows are token ids,
            and are not scaled.
        scaling: standardise by the "source"'s statistics, each domain by its own ("per_domain"), the
            same but allowing for label shift ("shares"), or "none".
        learning_rate: None takes 0.003, or 0.01 for the small CNN. A Hugging Face model gets a hundredth of it.
        random_state: scikit-learn's name for ``seed``, which it overrides.
        statistics: whose rows set the batch-norm statistics used for prediction, "source" or "target".
    """

    network: Any = "auto"
    scaling: str = "per_domain"
    statistics: str = "target"
    steps: int = 300
    batch_size: int = 64
    learning_rate: float | None = None
    weight_decay: float = 0.05
    optimiser: str = "adamw"
    seed: int = 0
    random_state: Any = None
    device: str = "auto"

    _rounds: ClassVar[int] = 10
    _perturbs_rows: ClassVar[bool] = False
    __metadata_request__transform: ClassVar = {"sample_domain": True}
    if TYPE_CHECKING:  # Set by a fit, and so no fields.
        _seed: int = field(init=False)
        _trained: Trained = field(init=False)
    # Fields of the Plan to set otherwise, for callers inside the package that follow a published recipe.
    _recipe: ClassVar[dict[str, Any]] = {}

    @property
    def module_(self) -> nn.Sequential:
        """A copy of the fitted network in torch's own layers: from a tensor of target rows to their logits.

        Its parts are ``scale``, ``body``, ``flatten`` and ``head``. Your own module is the ``body``.
        """
        check_is_fitted(self)
        trained = self._trained
        return as_module(trained.for_target, self._predictor, trained.shape, trained.sparse)

    def transform(self, X: Any, *, sample_domain: Any = None) -> Array:
        """The features that the body gives each row. Rows are the target's unless ``sample_domain`` >= 0."""

        def features(for_source: bool, rows: Matrix) -> Array:
            trained, scaler = self._trained, self._predictor_for(for_source).scaler
            body, _ = (trained.for_source if for_source else trained.for_target).children()
            scaled = rows if scaler is None else scaler(rows)
            return Net(trained.architecture, trained.shape, (), body, str(self.device))(scaled)

        return self._by_domain(X, sample_domain, features)

    def fit_transform(self, X: Any, y: Any = None, X_target: Any = None, **given: Any) -> Array:
        """``fit``, and then the features of ``X``, whose rows are the source's unless ``sample_domain`` says not."""
        domain = given.get("sample_domain")
        return self.fit(X, y, X_target, **given).transform(X, sample_domain=0 if domain is None else domain)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _reads_tokens(self) -> bool:
        return reads_tokens(self.network)

    def _keep(self, objective: Classifier, problem: Problem) -> None:
        """Take from a finished run what the method shows besides its predictions."""

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        """The method's loss for one member. ``data`` holds its scaled rows by stream."""
        raise NotImplementedError

    def _drawn_shares(self, problem: Problem) -> Array | None:
        """The class prevalences at which to draw the source's rows; None draws them as they come."""
        return None

    def _plan(self, data: dict[str, Rows], architecture: Architecture) -> Plan:
        require_choice("optimiser", self.optimiser, ("adamw", "amsgrad", "sgd"))
        if self.steps < 1 or self.batch_size < 2:
            raise InputError("steps must be at least 1 and batch_size at least 2.")
        # Each optimiser comes with the schedule that it is published with.
        schedule = {"adamw": "cosine", "amsgrad": "constant", "sgd": "inverse"}[self.optimiser]
        sizes = dict.fromkeys(data, self.batch_size)
        if "labelled" in sizes:
            sizes["labelled"] = max(2, self.batch_size // 2)
        settings: dict[str, Any] = {"optimiser": self.optimiser, "schedule": schedule, "rounds": self._rounds}
        rate = self.learning_rate or (1e-2 if architecture.name == "small_cnn" else 3e-3)
        if is_a(self.network, "transformers", "PreTrainedModel"):
            settings["body_rate"] = _PRETRAINED_RATE
        plan = Plan(self.steps, sizes, rate, self.weight_decay, **settings)
        return replace(plan, **{"graphs": architecture.module is None, **self._recipe})

    @classmethod
    @torch_turn()
    def _solve_all(cls, learners: Sequence[Self], problems: Sequence[Problem]) -> None:
        stacks: dict[str, list[_Fit]] = {}
        for learner, problem in zip(learners, problems, strict=True):
            fit = _Fit(learner, problem)
            stacks.setdefault(fit.stack_key(), []).append(fit)
        for fits in stacks.values():
            members = [fit.member for fit in fits]
            histories = train(members, fits[0].plan, devices.resolve(fits[0].learner.device), cls.__name__)
            for fit, history in zip(fits, histories, strict=True):
                fit.learner.history_ = history
                fit.learner._source_predictor, fit.learner._predictor = fit.predictors()
                fit.learner._keep(fit.objective, fit.problem)


class _Fit:
    """One learner on one problem, from scaling its rows to freezing its network."""

    def __init__(self, learner: NetworkLearner, problem: Problem) -> None:
        require_choice("statistics", learner.statistics, ("source", "target"))
        tokens = learner._reads_tokens()
        if tokens and learner._perturbs_rows:
            raise InputError(
                f"{type(learner).__name__} perturbs its rows, and token ids cannot be. Use HDA, DANN or MCC."
            )
        learner._seed = seed_of(learner)
        shares = None if tokens else learner._drawn_shares(problem)  # The means of ids show no prevalence.
        problem = problem if shares is None else problem.with_shares(shares)
        self.learner, self.problem = learner, problem
        self.ratio = np.ones(problem.classes) if shares is None else problem.shares.ratio
        self.architecture = Architecture.of(learner.network, problem.shape)
        narrow = self.architecture.name == "mlp"
        self.scalers = source, target = problem.scalers("none" if tokens else learner.scaling, narrow=narrow)
        shape = problem.shape if source is None or source.basis is None else source.basis.shape[1:]
        self.shape = self.architecture.shape_taken(shape)

        rows = Rows.of(self._scaled(problem.X, source), problem.y, problem.domain)
        self.rows = {"source": rows.weighted(problem.weights, shares)}
        if problem.target is not None:
            self.rows["target"] = Rows.of(self._scaled(problem.target, target))
        if problem.labelled is not None:
            self.rows["labelled"] = Rows.of(self._scaled(problem.labelled[0], target), problem.labelled[1])
        data = {name: rows for name, rows in self.rows.items() if name != "target" or learner._needs_target}
        with seeded(derive(learner._seed, "weights")):
            self.objective = learner._objective(*self.architecture.build(self.shape), problem, data)
        self.member = Member(self.objective, data, learner._seed)
        self.plan = learner._plan(data, self.architecture)

    def _scaled(self, X: Any, scaler: Scaler | None) -> Any:
        return shaped(X if scaler is None else scaler(X), self.shape)

    def stack_key(self) -> str:
        """A key that is equal for fits that can share a stack."""
        settings = self.learner.get_params(deep=False) | {
            "seed": None,
            "random_state": None,
            "network": self.architecture,
        }
        shapes = [tuple(tensor.shape) for tensor in self.objective.state_dict().values()]
        return repr((settings, self.plan, shapes))

    def predictors(self) -> tuple[Predictor, Predictor]:
        """The frozen predictors for source rows and for target rows."""
        problem = self.problem
        labels = problem.y if problem.labelled is None else np.append(problem.y, problem.labelled[1])
        offset = absent_offset(labels, problem.classes)
        modules = [self._frozen(self.objective.finished(), "source")]
        if self.learner.statistics == "target" and "target" in self.rows and has_statistics(modules[0]):
            modules.append(self._frozen(copy.deepcopy(modules[0]), "target"))
        self.learner._trained = Trained(
            modules[0], modules[-1], self.architecture, self.shape, sparse.issparse(problem.X)
        )
        device = str(self.learner.device)
        scorers = [scorer_of(self.architecture, self.shape, self.objective.hidden, each, device) for each in modules]
        for_source, for_target = scorers[0], scorers[-1]
        # Undoes the prevalences that the source was drawn at.
        source_offset = offset - np.log(self.ratio, dtype=np.float32)
        return Predictor(self.scalers[0], for_source, source_offset), Predictor(self.scalers[1], for_target, offset)

    def _frozen(self, module: nn.Module, stream: str) -> nn.Module:
        for tensor in (*module.parameters(), *module.buffers()):
            tensor.data = tensor.data.clone()  # Frees the stack's memory, which all its members share.
        x = self.rows[stream].x
        rows = generator(self.learner._seed, "statistics").permutation(len(x))[:_STATISTICS_ROWS]
        with devices.lent(module, device := devices.resolve(self.learner.device)):
            freeze_statistics(module, chunks(x, device, rows))
        return module


def scorer_of(
    architecture: Architecture, shape: tuple[int, ...], hidden: tuple[int, ...], module: nn.Module, device: str = "cpu"
) -> Dense | Net:
    """A trained module as a scorer. One of dense layers leaves torch here, so it answers alike in every install."""
    if architecture.name not in DENSE_SLOPES:
        return Net(architecture, shape, hidden, module, device)
    state = {name: tensor.numpy() for name, tensor in module.state_dict().items()}
    return Dense(architecture.name, architecture.options, shape, hidden, state)
