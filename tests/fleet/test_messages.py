import html
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

from shiftgauge.fleet.channels import Channel, channels_in
from tests.command import run
from tests.fleet.setting import VARIABLE, add, configure, in_one_call, kept, ran
from tests.logs import figures

HOSTILE = "<!channel> @everyone <b>[x](http://127.0.0.1/x) *y*"


def events(titles):
    return [": ".join(title.split(": ")[:2]) for title in titles]


def started():
    return subprocess.Popen(
        [sys.executable, "-m", "shiftgauge", "run"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def test_one_message_as_an_incident_opens_and_one_as_it_closes(receiver):
    add("a", 0, 1)
    configure("a", outputs={"site_url": "https://pages.example/"})
    for number, cents in ((2, True), (3, True), (4, False)):
        add("a", number, cents=cents)
        ran()
        ran()
    (_, opened), (_, closed) = receiver.posts
    assert opened["title"] == "a: incident 1 opened: harm from a fault in 'price' since 2025-03-03"
    assert (opened["type"], closed["type"]) == ("failure", "success")
    what, when, cost, repair, link = opened["message"].splitlines()
    assert "multiplied by 100" in what and when == "When: since 2025-03-03" and "worse by" in cost
    assert repair == "Repair: df['price'] = df['price'] / 100.0" and link == "https://pages.example/a.html"
    assert "from 2025-03-03 until 2025-03-05" in closed["message"]


def test_the_cost_is_in_the_metric_that_was_harmed(receiver):
    add("a", 0, 1, 2, labelled=True)
    rows = pd.read_csv("a/log/2.csv")
    rows.assign(score=0.5 + (rows.score - 0.5) / 4).to_csv("a/log/2.csv", index=False)
    configure("a", defaults={"metric": ["accuracy", "log_loss"], "sound": ["score"]})
    ran()
    ((_, opened),) = receiver.posts
    what, _, cost, _ = opened["message"].splitlines()
    assert what.startswith("What: Log loss is worse") and cost.startswith("Cost: Log loss at its worst")


def test_a_withdrawn_incident_is_announced(receiver):
    add("a", 0, 1)
    add("a", 2, cents=True)
    configure("a")
    ran()
    add("a", 2)
    ran()
    ran()
    assert events(receiver.titles()) == ["a: incident 1 opened", "a: incident 1 withdrawn"]


def test_a_channel_that_refuses_gets_its_messages_later_and_the_other_none_twice(receiver, monkeypatch):
    monkeypatch.setenv(VARIABLE, f"{receiver.url('a')}, {receiver.url('secret')}")
    receiver.refused = {"secret"}
    add("a", 0, 1)
    configure("a")
    for number, cents in ((2, True), (3, False)):
        add("a", number, cents=cents)
        done = run("run")
        assert done.status == 2 and "Channel 2 refused" in done.err and "secret" not in done.err
    assert 'shiftgauge_messages_waiting{model="a"} 2.0' in Path("shiftgauge.prom").read_text()
    assert "2 messages have not been delivered" in Path("site/index.html").read_text()
    assert not [path for path in Path().rglob("*") if path.is_file() and b"secret" in path.read_bytes()]
    receiver.refused = set()
    assert ran()["a"]["messages_waiting"] == 0
    assert (
        events(receiver.titles("secret"))
        == events(receiver.titles())
        == ["a: incident 1 opened", "a: incident 1 closed"]
    )


@pytest.mark.parametrize(
    ("variable", "expected"), [(VARIABLE, ["1 opened and closed", "2 opened"]), ("", ["2 opened"])]
)
def test_messages_wait_for_an_empty_variable_but_without_one_only_if_still_open(
    variable, expected, receiver, monkeypatch
):
    monkeypatch.delenv(VARIABLE)
    add("a", 0, 1, 3, 4)
    add("a", 2, 5, cents=True)
    configure("a", outputs={"notify_env": variable})
    done = run("run")
    assert done.status == 0 and ("holds no URL" in done.err) == bool(variable)
    monkeypatch.setenv(VARIABLE, receiver.url())
    configure("a")
    ran()
    assert events(receiver.titles()) == [f"a: incident {each}" for each in expected]


def test_a_new_channel_is_told_of_the_open_incidents_alone(receiver, monkeypatch):
    add("a", 0, 1, 3, 4)
    add("a", 2, 5, cents=True)
    configure("a")
    ran()
    monkeypatch.setenv(VARIABLE, f"{receiver.url('a')} {receiver.url('new')}")
    assert [ran()["a"]["messages_waiting"] for _ in range(2)] == [0, 0]
    assert events(receiver.titles("new")) == ["a: incident 2 opened"] and len(receiver.titles()) == 2


def test_two_runs_at_once_send_nothing_twice(receiver):
    add("a", 0, 1)
    add("a", 2, cents=True)
    configure("a", outputs={"site": "", "tables": ""})
    receiver.on_message = lambda: time.sleep(0.5)
    assert [each.wait() for each in [started(), started()]] == [0, 0]
    assert events(receiver.titles()) == ["a: incident 1 opened"]


def test_through_kills_refusals_and_a_corrupt_log_every_incident_is_announced_once(receiver):
    names = "first", "second", "corrupt"
    configure(*names)
    for name in names:
        add(name, 0, 1)
    ran()

    def killed(when):
        process, deadline = started(), time.monotonic() + 60
        while process.poll() is None and not when() and time.monotonic() < deadline:
            time.sleep(0.005)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        return process.wait()

    def is_writing(name):
        return Path(f"shiftgauge-state/{name}/monitor.sqlite-journal").exists()

    # An incident opens while the receiver refuses, and runs are killed in the middle of each update.
    receiver.refused = {"a"}
    add("first", 2, cents=True)
    add("second", 2)
    Path("corrupt/log/2.csv").write_bytes(b"\x89\xff\x00" * 500)
    assert [killed(lambda name=name: is_writing(name)) for name in ("first", "second")] == [-signal.SIGKILL] * 2
    assert "corrupt/log/2.csv" in ran(status=2)["corrupt"]["failure"] and not receiver.posts

    # It closes and another opens. A run is killed once its first message has arrived, before the answer.
    add("first", 3)
    add("second", 3, cents=True)
    receiver.refused, receiver.on_message = set(), lambda: time.sleep(0.3)
    assert killed(lambda: receiver.posts) == -signal.SIGKILL
    receiver.on_message, (in_doubt,) = lambda: None, events(receiver.titles())
    ran(status=2)
    add("corrupt", 2, cents=True)
    ran()
    ran()

    once = [
        "first: incident 1 opened",
        "first: incident 1 closed",
        "second: incident 1 opened",
        "corrupt: incident 1 opened",
    ]
    once += ["corrupt: the monitor failed", "corrupt: the monitor runs again"]
    assert Counter(events(receiver.titles())) == Counter([*once, in_doubt])
    for name in names:
        assert figures(kept(name)) == figures(in_one_call(name)) and len(kept(name).incidents) == 1


def test_an_outbox_of_format_1_is_delivered(receiver):
    shutil.copytree(Path(__file__).parent / "outbox_v1", "shiftgauge-state/a")
    configure("a")
    ran(status=2)
    assert events(receiver.titles()) == ["a: incident 1 opened", "a: the monitor failed"]


@pytest.mark.parametrize(
    "url",
    [
        "slack://T000/B000/XXXX",
        f"discord://{'1' * 24}/{'t' * 64}",
        f"discord://{'1' * 24}/{'t' * 64}?format=markdown",
        "tgram://123456789:abcdefg/100",
        "workflows://127.0.0.1:443/workflow/signature",
        "json://127.0.0.1/?format=html",
    ],
    ids=lambda url: url.partition(":")[0],
)
def test_users_text_stays_text(url, monkeypatch):
    """No request leaves: what Apprise would post is caught."""
    answer = Mock(status_code=200, content=b'{"ok": true}', text="ok", headers={})
    monkeypatch.setattr("requests.sessions.Session.request", request := Mock(return_value=answer))
    Channel(url, 1).send(HOSTILE, f"What: {HOSTILE}", "failure", None)
    sent = json.dumps(json.loads(request.call_args.kwargs["data"]), ensure_ascii=False)
    assert "@everyone" not in sent and "://127.0.0.1/x" not in sent and "channel" in sent
    assert "<!channel>" not in sent and "<b>[x" not in sent
    assert "[x](" in html.unescape(sent).replace("\\", "")


def test_a_variable_holds_urls_apart_by_spaces_commas_or_lines(monkeypatch):
    monkeypatch.setenv(VARIABLE, " json://a/x,mailto://b?to=c,d\n  json://a/x json://e, ")
    assert [each.url for each in channels_in(VARIABLE)] == ["json://a/x", "mailto://b?to=c,d", "json://e"]
    assert Channel("nonsense", 1).send("", "body", "info", None) == "is no URL that Apprise knows"
