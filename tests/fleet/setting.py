"""Folders of logs for ``shiftgauge run``, and a receiver of its messages on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import shiftgauge as sg
from tests.command import run

ROWS, VARIABLE = 300, "SHIFTGAUGE_TEST_NOTIFY"
KEYWORDS = {"label": "y", "score": "score", "id": "id", "time": "at", "every": "1d", "effort": "fast"}


def day(number, *, cents=False, rows=ROWS, column="price"):
    """One day's rows with their labels. In cents, the price costs the model some 30 points."""
    rng = np.random.default_rng(number + 100)
    frame = pd.DataFrame({column: rng.lognormal(3.5, 0.6, rows).round(2), "sizes": rng.integers(1, 4, rows)})

    def chance():
        return expit(4 * (np.log(frame[column]) - 3.7) + frame.sizes - 2)

    y = (rng.random(rows) < chance()).astype(int)
    frame[column] = (frame[column] * (100 if cents else 1)).round(2)
    at = pd.date_range(pd.Timestamp("2025-03-01") + pd.Timedelta(days=number), periods=rows, freq="min")
    return frame.assign(score=chance().round(4), y=y, id=number * 10_000 + np.arange(rows), at=at)


def add(model, *numbers, labelled=False, **how):
    """Write these days' files of a model, and its source if it has none."""
    for part in ("log", "labels"):
        Path(model, part).mkdir(parents=True, exist_ok=True)
    if not Path(model, "source.csv").exists():
        source = day(-5, rows=1200, column=how.get("column", "price"))
        source.drop(columns=["at", "id"]).to_csv(Path(model, "source.csv"), index=False)
    for number in numbers:
        rows = day(number, **how)
        rows.drop(columns="y").to_csv(Path(model, "log", f"{number}.csv"), index=False)
        if labelled:
            rows[["id", "y"]].to_csv(Path(model, "labels", f"{number}.csv"), index=False)


def configure(*names, outputs=(), defaults=(), **tables):
    """Write shiftgauge.toml, with every output, for models by name and for those with keywords of their own."""
    places = {"source": "{model}/source.csv", "target": "{model}/log", "labels": "{model}/labels"}
    written = {"site": "site", "tables": "tables", "prometheus": "shiftgauge.prom", "notify_env": VARIABLE}
    sections = {"outputs": written | dict(outputs), "defaults": places | KEYWORDS | dict(defaults)}
    sections |= {f"models.{json.dumps(name)}": own for name, own in ({name: {} for name in names} | tables).items()}
    lines = [
        line
        for name, own in sections.items()
        for line in (f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in own.items()))
    ]
    Path("shiftgauge.toml").write_text("\n".join(lines))


def ran(*arguments, status=0):
    """Each model's JSON by name, worst first."""
    done = run("run", "--json", *arguments)
    assert done.status == status, done.err
    return {each["name"]: each for each in json.loads(done.out)["models"]}


def kept(model):
    """The history in a model's state."""
    return sg.monitor(state=f"shiftgauge-state/{model}", quiet=True)


def in_one_call(model, **keywords):
    """The history that ``monitor`` gives for a model's files as they are now."""
    places = {"target": f"{model}/log", "labels": f"{model}/labels", "name": model}
    return sg.monitor(f"{model}/source.csv", **places | KEYWORDS | keywords, quiet=True)


class Receiver(ThreadingHTTPServer):
    """Keeps what is posted, by path. One that is ``refused`` gets a 500, and ``on_message`` runs before an answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.posts, self.refused, self.on_message = [], set(), lambda: None

    def url(self, path="a", scheme="json"):
        return f"{scheme}://127.0.0.1:{self.server_port}/{path}"

    def titles(self, path="a"):
        return [post["title"] for own, post in self.posts if own == path]

    def handle_error(self, request, client_address):
        """A sender that was killed hears no answer."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        post, path = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.path.strip("/")
        if path not in self.server.refused:
            self.server.posts.append((path, post))
            self.server.on_message()
        self.send_response(500 if path in self.server.refused else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
