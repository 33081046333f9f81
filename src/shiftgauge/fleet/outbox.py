"""Saying each thing once. A file beside a model's state has what was last seen of it, and the messages that wait.

A message is first stored, then sent to each channel, and each delivery is stored before the next begins. So a kill
loses none, and repeats only one that was sent and not yet stored. The file is apart from the state, whose damage must
be announced too.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from shiftgauge.fleet.channels import Channel
from shiftgauge.fleet.job import attempt
from shiftgauge.fleet.ledger import read_shown
from shiftgauge.fleet.status import Failure, Notice, Standing
from shiftgauge.storage.monitor.database import transaction

FILE, _ENTRY = "outbox.sqlite", "outbox"
# Stands among the incidents' keys for a failure to run, which opens and closes as they do.
_FAILURE = "failure"
_LONGEST_BODY = 1700  # Discord takes 2,000 characters.


class Message(msgspec.Struct):
    """``level`` is Apprise's type, and ``reached`` the marks of the channels that have it."""

    key: str
    title: str
    body: str
    level: str
    reached: list[str] = []


class Outbox(msgspec.Struct):
    """``seen`` has each incident's stage, by its key. An open one keeps its message, for any channel that is added."""

    seen: dict[str, str] = {}
    waiting: list[Message] = []
    succeeded_at: float | None = None


@contextmanager
def _opened(standing: Standing, channels: Sequence[Channel] | None) -> Iterator[Outbox]:
    """Afterwards it drops the messages that nobody waits for. ``channels`` is None if the settings ask for none."""

    def is_owed(message: Message) -> bool:
        if not channels:
            return channels is not None and not message.reached
        return any(each.mark not in message.reached for each in channels)

    with transaction(standing.model.state, FILE) as database:
        stored = database.read(_ENTRY)
        yield (outbox := msgspec.convert(stored or {}, Outbox))
        newest = {each.key: each for each in outbox.waiting if outbox.seen[each.key] == "open"}
        is_unknown = channels is not None and not channels
        outbox.waiting = [m for m in outbox.waiting if is_unknown or is_owed(m) or m is newest.get(m.key)]
        if (now := msgspec.to_builtins(outbox)) != stored:
            database.write(_ENTRY, now)
    standing.waiting, standing.succeeded_at = sum(map(is_owed, outbox.waiting)), outbox.succeeded_at


def take_stock(standing: Standing, channels: Sequence[Channel] | None) -> None:
    """Fill in what the state has to show, and store a message for each change."""

    def read() -> None:
        with transaction(standing.model.state) as database:
            read_shown(database, standing)

    # The state is read under the outbox's lock, or a slow run could announce an older status after a newer.
    with _opened(standing, channels) as outbox:
        standing.failure = attempt(read) or standing.failure
        if standing.status is None and standing.failure is None:
            standing.failure = Failure(f"Its update left nothing in {standing.model.state}. Is that folder shared?")
        if standing.failure is None:
            outbox.succeeded_at = time.time()
        _note_changes(outbox, standing)


def _note_changes(outbox: Outbox, standing: Standing) -> None:
    name, was_failing = standing.model.name[:80], outbox.seen.get(_FAILURE) == "open"
    if standing.failure and not was_failing:
        body = f"What: {standing.failure.message}\nIt is not watched until a run succeeds, which will catch up."
        outbox.waiting.append(Message(_FAILURE, f"{name}: the monitor failed", body, "failure"))
    elif was_failing and not standing.failure:
        outbox.waiting.append(Message(_FAILURE, f"{name}: the monitor runs again", "It is up to date.", "success"))
    outbox.seen[_FAILURE] = "open" if standing.failure else "closed"
    for notice in standing.status.incidents if standing.status else ():
        if (before := outbox.seen.get(notice.key)) != notice.stage:
            outbox.seen[notice.key] = notice.stage
            event, level = _event(before, notice)
            title = f"{name}: incident {notice.id} {event}: {notice.summary}"
            outbox.waiting.append(Message(notice.key, title, notice.body, level))


def _event(before: str | None, notice: Notice) -> tuple[str, str]:
    if notice.stage == "open":
        return "opened" if before is None else "opened again", "failure" if notice.kind == "harmful" else "warning"
    if notice.stage == "withdrawn":
        return "withdrawn", "info"
    return ("closed", "success") if before == "open" else ("opened and closed", "info")


def deliver(standing: Standing, channels: Sequence[Channel], link: str | None) -> list[str]:
    """Send what waits, in order. A channel that fails gets no later message in this run. Returns what went wrong."""
    problems = []
    for channel in channels:
        while standing.waiting:
            with _opened(standing, channels) as outbox:
                message = next((each for each in outbox.waiting if channel.mark not in each.reached), None)
                problem = message and channel.send(
                    message.title[:240], message.body[:_LONGEST_BODY], message.level, link
                )
                if message and not problem:
                    message.reached.append(channel.mark)
            problems += [f"Channel {channel.number} {problem}. The next run tries again."] if problem else []
            if problem or not message:
                break
    return problems
