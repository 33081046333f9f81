"""``adapt``: a model for the target, or the unadapted one where adapting does not help."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.outputs import PathLike, check_output
from shiftgauge.core.task import AUTO, CLASSIFICATION, REGRESSION
from shiftgauge.data.domain import LabelledRows, Study
from shiftgauge.data.intake import read_study
from shiftgauge.data.read.inputs import held, named_sources
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.methods.base import Learner
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.registry import METHODS, NUMBER_METHODS
from shiftgauge.storage.model import Model
from shiftgauge.storage.model_folder import check_model_path
from shiftgauge.storage.sheet import filled_rows, is_sheet
from shiftgauge.workflows.adaptation import of_classes, of_numbers
from shiftgauge.workflows.adaptation.request import Request
from shiftgauge.workflows.assessment import measuring
from shiftgauge.workflows.call import call, check_outputs, paths_in

_ADAPTED: dict[str, Any] = {CLASSIFICATION: of_classes.adapted, REGRESSION: of_numbers.adapted}


def adapt(
    source: Any,
    target: Any,
    *,
    label: str | int | None = None,
    task: str = AUTO,
    method: str | Learner = "auto",
    labelled_target: Any = None,
    target_mean: float | None = None,
    network: Any = None,
    fine_tune: bool = False,
    checkpoint: PathLike | None = None,
    out: PathLike | None = None,
    report: PathLike | None = None,
    domain: str | int | None = None,
    group: str | int | None = None,
    id: str | int | None = None,
    time: str | int | None = None,
    drop: Iterable[str | int] | str = (),
    encoder: str | None = None,
    effort: str = "standard",
    seed: int = 0,
    device: str = "auto",
    scheduler: str | None = None,
    quiet: bool = False,
    **reading: Unpack[ReadOptions],
) -> Model:
    """Fit a model for the target. Its ``summary`` says what was chosen and why.

    Args:
        source, target, task, target_mean: as for ``assess``.
        method: "auto" chooses without target labels. "source_only" is the unadapted model that source
            cross-validation prefers. Another name, or an estimator from ``sg.methods``, is used as told.
        labelled_target: labelled target rows, given like a source, or a filled audit sheet.
        network: your own torch module for the network methods; its output is taken as features.
        fine_tune: for images, train the encoder too. "auto" then means HDA.
        checkpoint: a folder that keeps a fine-tuning run's state, from which the same call goes on.
        out, report: a folder to save the model in, and a file to write the HTML report to.

    The other arguments are shared with ``assess`` and ``rank``; see docs/api.md.
    """
    settings = Settings(effort, seed, device)
    if not isinstance(method, Learner):
        require_choice("method", method, dict.fromkeys(["auto", *METHODS, *NUMBER_METHODS]))
    if fine_tune and (network is not None or not isinstance(method, str)):
        raise InputError("Fine-tuning trains the encoder by a method's name. Leave out network= and estimators.")
    inputs = paths_in(source, None if domain is not None else target, labelled_target, encoder)
    check_outputs([report], [*inputs, *paths_in(out)])
    if out is not None:
        check_output(out, [*inputs, report], folder=True)
        check_model_path(out)
    with call(quiet, scheduler) as log:
        options = {
            "label": label,
            "domain": domain,
            "group": group,
            "id": id,
            "time": time,
            "drop": drop,
            "encoder": encoder,
            "device": device,
            "task": measuring.asked_task(task, target_mean=target_mean),
        }
        study = _read(source, target, labelled_target, options, reading)
        measuring.check_task(study.schema.task, None, {"target_mean": target_mean, "fine_tune": fine_tune or None})
        request = Request(method, network, fine_tune, checkpoint, target_mean)
        ensemble, summary = _ADAPTED[study.schema.task](study, settings, request, log)
        model = Model(study.schema, ensemble, replace(summary, _inputs=inputs), device)
        if out is not None:
            model.save(out)
        if report is not None and model.summary is not None:
            model.summary.to_html(report)
    return model


def _read(source: Any, target: Any, labelled: Any, options: dict[str, Any], reading: ReadOptions) -> Study:
    """The study. A filled audit sheet names rows of the target, so the target is read before it."""
    saved_as: dict[str, Any] = {name: reading.get(name) for name in ("separator", "encoding")}
    if labelled is not None and is_sheet(labelled, **saved_as):
        source, target = {name: held(each) for name, each in named_sources(source).items()}, held(target)
        study = read_study(source, target, **options, **reading)
        labelled = LabelledRows(
            *filled_rows(labelled, study.target, study.schema, **saved_as, decimal=reading.get("decimal"))
        )
    return read_study(source, target, labelled_target=labelled, **options, **reading)
