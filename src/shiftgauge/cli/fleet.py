"""What ``shiftgauge run`` prints."""

import time
from typing import Any

import msgspec

from shiftgauge.cli.output import say
from shiftgauge.fleet import wording
from shiftgauge.fleet.running import Run
from shiftgauge.fleet.status import Standing


def as_json(run: Run) -> dict[str, Any]:
    """Each model's standing, worst first, and what else failed."""
    return {"models": list(map(_fields, run.standings)), "problems": run.problems}


def _fields(standing: Standing) -> dict[str, Any]:
    status = msgspec.to_builtins(standing.status) or {}
    return {
        "name": standing.model.name,
        "updated": standing.is_updated,
        "failure": standing.failure.message if standing.failure else None,
        **{key: status.get(key) for key in ("verdict", "metric", "metrics", "newest_row", "warnings")},
        "incidents": [{k: v for k, v in each.items() if k != "key"} for each in status.get("incidents", ())],
        "messages_waiting": standing.waiting,
    }


def lines(run: Run) -> list[str]:
    """One for each model, and one below it for each open incident."""
    now, found = time.time(), []
    width = min(max(len(each.model.name) for each in run.standings), 30)
    for each in run.standings:
        figure = f"{each.status.title} {each.status.figure}" if each.status and not each.failure else ""
        late = f"; newest row {wording.freshness(each, now)}" if figure and wording.is_late(each, now) else ""
        found.append(f"{each.model.name:{width}}  {wording.verdict(each):10}  {figure}{late}".rstrip())
        incidents = each.status.open_incidents if each.status else []
        found += [f"{'':{width + 14}}Incident {notice.id}: {notice.summary}" for notice in incidents]
    return ["".join(char if char.isprintable() else " " for char in line) for line in found]


def say_problems(run: Run, quiet: bool) -> None:
    """On standard error: what was written unless ``quiet``, the warnings of this run's updates, and the failures."""
    if not quiet:
        wrote = f" Wrote {', '.join(run.written)}." if run.written else ""
        say(f"Updated {sum(each.is_updated for each in run.standings)} of {len(run.standings)} models.{wrote}")
    for each in run.standings:
        for warning in each.status.warnings if each.status and each.is_updated else ():
            say(f"Warning: {each.model.name}: {warning}")
        if each.failure:
            say(f"{each.failure.details}Error: {each.model.name}: {each.failure.message}", lines=True)
    for problem in run.problems:
        say(f"Error: {problem}", lines=True)
