"""What a state has said stays on record: each window's verdicts, and each incident under its identifier."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from shiftgauge.results.windows import Incident, Statement, Window
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.record import Raised, read_incidents, read_statements, write_incidents, write_statements

# A window's deployment, and its number there.
Key = tuple[int, int]


def put_on_record(
    database: Database | None,
    windows: Sequence[Window],
    keys: Sequence[Key],
    incidents: Sequence[Incident],
    metric: str,
) -> tuple[list[Window], list[Incident], list[Incident]]:
    """The windows with what was said of them, the incidents with their identifiers, and those that are withdrawn."""
    if database is None:
        return list(windows), [replace(each, id=number) for number, each in enumerate(incidents, 1)], []
    now = pd.Timestamp.now("UTC").floor("s")
    with_statements = [_with_statements(database, *each, metric, now) for each in zip(windows, keys, strict=True)]
    places = {key: place for place, key in enumerate(keys)}
    before = read_incidents(database)
    record, standing = {each.id: replace(each, withdrawn=True) for each in before}, []
    # An incident keeps the identifier of the earliest that it overlaps. Of two that were one, the open one does.
    for incident in sorted(incidents, key=lambda each: each.end is not None):
        candidates = [each for each in before if record[each.id].withdrawn and _is_same(each, incident, keys, places)]
        old = min(
            candidates, key=lambda each: (each.withdrawn, not {*each.columns} & {*incident.columns}), default=None
        )
        standing.append(replace(incident, id=old.id, raised_at=old.raised_at) if old else incident)
        if old is not None:
            record[old.id] = _raised(standing[-1], keys)
    standing.sort(key=lambda each: each.first_window)
    for place in [place for place, each in enumerate(standing) if not each.id]:
        standing[place] = replace(standing[place], id=len(record) + 1, raised_at=now)
        record[len(record) + 1] = _raised(standing[place], keys)
    if list(record.values()) != before:
        write_incidents(database, list(record.values()))
    return with_statements, standing, [_withdrawn(each, windows, places) for each in record.values() if each.withdrawn]


def _with_statements(database: Database, window: Window, key: Key, metric: str, now: pd.Timestamp) -> Window:
    """A statement is added whenever the verdict is another than the last on record."""
    own = database.of_model(key[0])
    said = read_statements(own, key[1]) if window.rows else ()
    if window.verdict is not None and (not said or said[-1].verdict != window.verdict):
        estimate = window.metrics[metric].target
        said = (*said, Statement(now, window.verdict, metric, estimate, window.rows, window.labelled_rows))
        write_statements(own, key[1], said)
    return replace(window, said=said)


def _is_same(old: Raised, new: Incident, keys: Sequence[Key], places: dict[Key, int]) -> bool:
    """Whether they overlap, and are about the same thing. A fault may turn out harmful, or the reverse."""
    if not (_place(old.first, places) <= new.last_window and new.first_window <= _place(old.last, places)):
        return False
    if new.model_number is None or old.kind in ("rows", "labels"):
        return old.kind == new.kind
    is_other_fault = old.columns and new.columns and not {*old.columns} & {*new.columns}
    return keys[new.first_window][0] in (old.first[0], old.last[0]) and not is_other_fault


def _place(key: Key, places: dict[Key, int]) -> int:
    """A window whose rows have all been corrected away counts as the nearest that is left."""
    return places[key] if key in places else max((own for other, own in places.items() if other < key), default=0)


def _raised(incident: Incident, keys: Sequence[Key]) -> Raised:
    first, alert, last = (keys[each] for each in (incident.first_window, incident.alert_window, incident.last_window))
    assert incident.raised_at is not None
    return Raised(
        incident.id, incident.raised_at, incident.kind, first, alert, last, incident.message, incident.columns
    )


def _withdrawn(old: Raised, windows: Sequence[Window], places: dict[Key, int]) -> Incident:
    """As it last stood."""
    first, alert, last = (_place(each, places) for each in (old.first, old.alert, old.last))
    start, end = (windows[first].start, windows[last].end) if windows else (None, None)
    model = None if old.kind in ("rows", "labels") or not windows else windows[first].model_number
    return Incident(old.kind, start, end, first, alert, last, old.message, old.columns, model, old.id, old.raised_at)
