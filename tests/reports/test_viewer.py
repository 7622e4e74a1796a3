import http.client
import json
import shutil
import time
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from support.reported import edit_a_line, latest, write_recorded

from fairtrial.store.labels import read_labels

pytestmark = pytest.mark.slow


class Client:
    def __init__(self, address):
        parts = urlsplit(address)
        self.port, self.token = parts.port, parse_qs(parts.query)["token"][0]

    def ask(self, path, body=None, headers=None, **query):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        address = f"{path}?{urlencode({'token': self.token} | query)}"
        connection.request("POST" if body else "GET", address, body and json.dumps(body), headers or {})
        reply = connection.getresponse()
        return reply.status, reply.read().decode()

    def json(self, path, **query):
        return json.loads(self.ask(path, **query)[1])

    def settled(self, path):
        for _ in range(300):
            html = self.ask(path)[1]
            if "checking its seal" not in html and "is being checked" not in html:
                return html
            time.sleep(0.1)
        pytest.fail("the page never settled")


@pytest.fixture
def run(project):
    write_recorded(project, {"a": "yes", "b": "yes indeed"})
    project.run()
    return latest(project)


def test_it_answers_only_its_own_pages_and_serves_only_runs(project, run, view, tmp_path):
    shutil.copytree(run, tmp_path / "elsewhere")
    (run.parent / "linked").symlink_to(tmp_path / "elsewhere")
    shutil.copytree(run, run.parent / "half-linked", ignore=shutil.ignore_patterns("blobs"))
    (run.parent / "half-linked/blobs").symlink_to(tmp_path / "elsewhere/blobs")
    client, page = Client(view()), f"/runs/{run.name}"
    for path in ("/", page, f"{page}/cases", f"{page}/cases/0", f"{page}/rate"):
        assert client.ask(path)[0] == 200
        assert client.ask(path, token="")[0] == client.ask(path, token="wröng")[0] == 403
        assert client.ask(path, headers={"Host": f"other.example:{client.port}"})[0] == 403
        assert client.ask(path, headers={"Origin": "http://other.example"})[0] == 403
    assert client.ask("/", headers={"Host": f"localhost:{client.port}"})[0] == 200
    for path in (
        "/runs/linked",
        "/runs/..%2F..%2F..%2Felsewhere",
        "/runs/../../suite.yaml",
        f"{page}/seal",
        f"{page}/cases/2",
    ):
        assert client.ask(path)[0] == 404
    assert client.ask("/runs/half-linked")[0] == 409
    assert client.ask(f"{page}/cases", start=-1)[0] == client.ask(f"{page}/cases", size="many")[0] == 400


def test_a_run_that_is_edited_while_it_is_open_stops_looking_green(run, view):
    client, page = Client(view()), f"/runs/{run.name}"
    assert "GREEN" in client.settled("/")
    assert "Seal holds" in client.settled(page)
    edit_a_line(run)
    for path in ("/", page):
        assert "Seal broken" in (html := client.settled(path))
        assert "GREEN" not in html
    assert client.ask(f"{page}/cases/0")[0] == 409


def test_labels_are_blind_kept_apart_by_rater_and_change_nothing(project, run, view):
    before = project.cli("show", "--json").json
    client, desk = Client(view("--hide", "indeed")), f"/runs/{run.name}/rate"
    ann, bo = {"rater": "ann", "mode": "rating"}, {"rater": "bo", "mode": "rating"}
    items = [client.json(f"{desk}/item", position=position, **ann) for position in (0, 1)]
    assert {item["output"] for item in items} == {"yes", "yes [removed]"}
    assert set(items[0]) == {"position", "total", "done", "id", "input", "output"}
    label = {"id": items[0]["id"], "value": "fail"}
    assert client.ask(f"{desk}/label", ann | label, {"Origin": "null"})[0] == 403
    assert client.ask(f"{desk}/label", ann | label | {"rater": " "})[0] == 400
    assert client.ask(f"{desk}/label", ann | label | {"id": "none"})[0] == 409
    assert client.ask(f"{desk}/label", ann | label)[0] == 200
    assert client.json(f"{desk}/item", **ann)["position"] == 1
    assert client.json(f"{desk}/item", **bo) == items[0]
    # Whoever has seen a verdict in a spot check is no longer blind to it.
    client.ask(f"{desk}/label", bo | label | {"mode": "spot_check"})
    client.ask(f"{desk}/label", bo | label)
    assert [(given.rater, given.blind) for given in read_labels(run, "rating")] == [("ann", True), ("bo", False)]
    assert project.cli("show", "--json").json == before
    assert project.cli("verify").code == 0


def test_a_suite_has_its_history(project, run, view):
    write_recorded(project, {"a": "no", "b": "yes"})
    project.run()
    project.cli("run", "--case", "b")
    html = Client(view(".")).settled("/")
    assert "Only part of the suite. 1 of 1 case passed." in html
    assert "Pass rate over time" in html
    assert html.index("1 of 2 cases passed; 1 failed.") < html.index("2 of 2 cases passed.")


def test_bad_arguments_are_named(project):
    assert "There is no run `nope`" in project.cli("view", "nope").err
    assert "there is no such folder" in project.cli("view", "--runs", "nope").err
