"""The site in a browser, the gauges in Prometheus, and the tables in DuckDB."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import chdir, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import duckdb
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.browser import CHROMIUM, chromium
from tests.fleet.setting import add, configure, day, kept, ran, serving

EXAMPLES = Path(__file__).parents[2] / "examples/prometheus"
MARKUP = '"><u>\\ {{7*7}}</u>' + "W" * 50
needs_prometheus = pytest.mark.skipif(not shutil.which("promtool"), reason="install prometheus to test with it")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """A sound model, a harmed one with markup for names, one of a number by count, and two that fail."""
    folder = tmp_path_factory.mktemp("fleet")
    with chdir(folder):
        add("sound", 0, 1, labelled=True)
        add("sound", 2)
        add("harmed", 0, 1, column=MARKUP)
        add("harmed", 2, cents=True, column=MARKUP)
        add("broken", 0)
        for name, rows in (("source", day(0, rows=900)), ("log", day(1))):
            rows[["price", "sizes"]].assign(said=rows.price + 1, y=rows.price + rows.sizes).to_csv(
                f"{name}.csv", index=False
            )
        places = {
            role: f"harmed/{name}" for role, name in (("source", "source.csv"), ("target", "log"), ("labels", "labels"))
        }
        number = {"source": "source.csv", "target": "log.csv", "prediction": "said", "every": 150}
        number |= dict.fromkeys(("score", "id", "time", "labels"), "")
        models = {"sound": {"by": "sizes"}, MARKUP: places, "number": number}
        configure("broken", "gone", outputs={"notify_env": ""}, **models)
        ran(status=2)
        Path("broken/log/1.csv").write_bytes(b"\xff" * 99)
        configure("broken", "never", outputs={"notify_env": ""}, **models)
        found = ran(status=2)
        return folder, found, kept("sound")


def test_the_site_is_replaced_whole(fleet):
    pages = {each.stem for each in (fleet[0] / "site").iterdir()}
    assert len(pages) == 6 and pages > {"index", "sound", "broken", "never", "number"}


@pytest.mark.skipif(CHROMIUM is None, reason="install chromium to test the site in a browser")
@pytest.mark.parametrize("width", [320, 1200])
def test_the_site_in_a_browser(fleet, width):
    index, requests, messages = (fleet[0] / "site/index.html").as_uri(), [], []
    with chromium() as browser, browser.new_context(offline=True, viewport={"width": width, "height": 700}) as context:
        page = context.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(index)
        assert page.locator("tbody th").all_inner_texts() == list(fleet[1])
        assert page.locator(".badge").all_inner_texts()[:3] == ["Harmful", "Failed", "Failed"]
        assert (
            f"fault in '{MARKUP[:20]}" in page.locator(".what").first.inner_text()
            and page.locator(".spark").count() == 4
        )
        for place, model in enumerate(fleet[1].values()):
            page.locator("tbody th a").nth(place).click()
            assert model["name"] in page.locator("nav").inner_text()
            assert page.locator("h1").first.inner_text().startswith("Failed") == bool(model["failure"])
            assert ("Population stability" in page.inner_text("body")) == (model["name"] != "never")
            for _ in ("the model's page", "the index"):
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                assert page.locator("u, script").count() == 0
                if page.url != index:
                    page.get_by_text("All models").click()
    assert not messages and all(url.startswith(("file:", "data:")) for url in requests)


def test_the_gauges_are_the_newest_windows_figures(fleet):
    families = text_string_to_metric_families((fleet[0] / "shiftgauge.prom").read_text())
    found = {
        (s.name.removeprefix("shiftgauge_"), *sorted(s.labels.values())): s.value for f in families for s in f.samples
    }
    window = fleet[2].windows[-1]
    assert found["metric_estimate", "gini", "sound"] == window.metrics["gini"].target.value
    assert found["column_psi", "price", "sound"] == window.risk.psi["price"]
    assert found["window_end_timestamp_seconds", "sound"] == window.end.to_pydatetime().timestamp()
    assert [found["model_up", name] for name in ("sound", "broken", "never")] == [1, 0, 0]
    assert found["verdict", MARKUP, "harmful"] == found["fault", MARKUP, MARKUP, "rescaled"] == 1
    assert found["last_success_timestamp_seconds", "broken"] < found["last_success_timestamp_seconds", "sound"]
    assert found["metric_realised", "gini", "sound"] == fleet[2].windows[1].realised["gini"]
    assert not {("metric_realised", "mae", "number"), ("last_success_timestamp_seconds", "never")} & found.keys()


@needs_prometheus
def test_promtool_accepts_the_gauges_and_the_rules(fleet):
    with (fleet[0] / "shiftgauge.prom").open() as gauges:
        subprocess.run(["promtool", "check", "metrics"], stdin=gauges, check=True)
    subprocess.run(["promtool", "check", "rules", "alerts.yml"], cwd=EXAMPLES, check=True)
    subprocess.run(["promtool", "test", "rules", "alerts_test.yml"], cwd=EXAMPLES, check=True)


class _Files(SimpleHTTPRequestHandler):
    def guess_type(self, path):
        return "text/plain; version=0.0.4"

    def log_message(self, *_):
        pass


@needs_prometheus
def test_prometheus_scrapes_them_raises_an_alert_and_answers_the_dashboard(fleet):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def ask(query):
        with build_opener(ProxyHandler({})).open(
            f"http://{address}/api/v1/query?{urlencode({'query': query})}"
        ) as answer:
            return json.load(answer)["data"]["result"]

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=fleet[0]))) as files:
        job = {"job_name": "shiftgauge", "metrics_path": "/shiftgauge.prom"}
        job["static_configs"] = [{"targets": [f"127.0.0.1:{files.server_port}"]}]
        settings = {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "scrape_configs": [job]}
        Path("prometheus.yml").write_text(json.dumps(settings | {"rule_files": [str(EXAMPLES / "alerts.yml")]}))
        command = [
            "prometheus",
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={address}",
        ]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                firing, deadline = [], time.monotonic() + 60
                while not firing and time.monotonic() < deadline:
                    time.sleep(0.3)
                    with suppress(OSError):
                        firing = ask('ALERTS{alertname="ShiftgaugeModelHarmful", alertstate="firing"}')
                panels = json.loads((EXAMPLES / "dashboard.json").read_text())["panels"]
                answers = {
                    (each["title"], query["legendFormat"]): ask(query["expr"].replace("$model", ".*"))
                    for each in panels
                    for query in each["targets"]
                }
            finally:
                server.terminate()
    assert [each["metric"]["model"] for each in firing] == [MARKUP]
    assert all(answers.values())
    assert [answers[title, ""][0]["value"][1] for title in ("Harmful models", "Failed models")] == ["1", "2"]
    assert {each["metric"]["model"]: each["value"][1] for each in answers["Verdict", "{{model}}"]}.items() >= {
        (MARKUP, "4"),
        ("broken", "5"),
        ("never", "5"),
    }


def test_duckdb_reads_the_tables(fleet, monkeypatch):
    monkeypatch.chdir(fleet[0] / "tables")

    def rows(query):
        return duckdb.connect().sql(query).fetchall()

    assert rows("select model from 'models.parquet' where failure is not null order by 1") == [("broken",), ("never",)]
    joined = """
        select i.status, i.start::date::text, f.kind, f.feature, c.feature from 'incidents.parquet' i
        join 'faults.parquet' f on f.model = i.model and f.window between first_window and last_window
        join 'causes.parquet' c on c.model = f.model and c.window = f.window and c.kind = 'column'
    """
    assert rows(joined) == [("open", "2025-03-03", "rescaled", MARKUP, MARKUP)]
    groups = rows(
        "select rule, realised from 'groups.parquet' g where model = 'sound' and kind = 'by' and g.window = 0"
    )
    assert groups == [(each.rule, each.realised) for each in fleet[2].windows[0].by] and len(groups) == 3
    assert rows("select distinct start, first_row from 'windows.parquet' where model = 'number' order by 2") == [
        (None, 0),
        (None, 150),
    ]
    assert [
        rows(f"select count(*) from '{name}.parquet' where model = 'sound'") for name in ("bands", "gaps", "psi")
    ] == [[(30,)], [(18,)], [(9,)]]
