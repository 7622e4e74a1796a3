"""A run is evidence: any change to it is found."""

import json
import shutil
from pathlib import Path

import pytest

from fairtrial.records.runs import FORMAT

SUITE = {
    "cases": [{"id": f"c{number}", "vars": {"size": 30_000 if number == 3 else 1}} for number in range(5)],
    "target": {"recorded": "{{ 'x' * size }}"},
    "checks": [{"contains": "x"}],
}


def edit_lines(change):
    def edit(run):
        lines = (run / "trials.jsonl").read_bytes().splitlines(keepends=True)
        (run / "trials.jsonl").write_bytes(b"".join(change(lines)))

    return edit


def swap(name, old, new):
    return lambda run: (run / name).write_text((run / name).read_text().replace(old, new, 1))


def blob(run):
    return max((run / "blobs").iterdir())


TAMPERING = {
    "edited": (edit_lines(lambda x: [*x[:2], x[2].replace(b"PASS", b"FAIL"), *x[3:]]), "trials.jsonl:3"),
    "edited last": (edit_lines(lambda x: [*x[:4], x[4].replace(b"PASS", b"FAIL")]), "trials.jsonl:5"),
    "removed": (edit_lines(lambda x: x[:1] + x[2:]), "trials.jsonl:2"),
    "removed last": (edit_lines(lambda x: x[:-1]), "trials.jsonl:5"),
    "added": (edit_lines(lambda x: [*x, x[0]]), "trials.jsonl:6"),
    "added without an end": (edit_lines(lambda x: [*x, b"{}"]), "trials.jsonl:6"),
    "reordered": (edit_lines(lambda x: [x[0], x[2], x[1], *x[3:]]), "trials.jsonl:2"),
    "manifest": (swap("manifest.json", '"seed": 0', '"seed": 1'), "manifest.json"),
    "summary": (swap("summary.json", "green", "red"), "summary.json"),
    "no summary": (lambda run: (run / "summary.json").unlink(), "summary.json"),
    "seal": (swap("seal", '"trials": 5', '"trials": 4'), "seal"),
    "blob": (lambda run: blob(run).write_bytes(blob(run).read_bytes() + b"x"), "blobs/"),
    "no blob": (lambda run: blob(run).unlink(), "blobs/"),
    "new blob": (lambda run: (run / "blobs" / ("0" * 64)).write_text("x"), "blobs/000"),
}


@pytest.mark.parametrize("name", TAMPERING)
def test_any_change_is_found_and_placed_by_every_reader(project, name):
    tamper, place = TAMPERING[name]
    run = Path(project.run(SUITE).json["run"])
    assert project.cli("verify").code == 0
    tamper(run)
    for command in (["verify"], ["show"], ["report"], ["diff", "latest", "latest"], ["regrade"], ["resume"]):
        ran = project.cli(*command)
        assert (ran.code, "green" in ran.out.lower()) == (1, False)
        assert place in ran.err


def test_a_kept_digest_tells_a_run_from_a_rebuilt_one(project):
    first, second = project.run(SUITE).json, project.run(SUITE).json
    assert first["seal"] in project.cli("show", first["id"]).out
    assert project.cli("verify", first["id"], "--expect", first["seal"]).code == 0
    assert project.cli("verify", second["id"], "--expect", first["seal"]).code == 1


def test_a_run_without_its_seal_is_never_green(project):
    ran = project.run(SUITE).json
    Path(ran["run"], "seal").unlink()
    assert [project.cli(command).code for command in ("show", "verify")] == [3, 3]
    assert project.cli("verify", "--expect", ran["seal"]).code == 1


def test_a_run_stands_alone_and_its_folder_ignores_itself(project, tmp_path):
    run = shutil.copytree(project.run(SUITE).json["run"], tmp_path / "elsewhere")
    assert (project.path / ".fairtrial/.gitignore").read_text() == "*\n"
    shutil.rmtree(project.path / ".fairtrial")
    (project.path / "suite.yaml").unlink()
    assert project.cli("verify", run).code == project.cli("show", run).code == 0
    assert len(project.rows(run)[3]["output"]) == 30_000
    assert json.loads((run / "summary.json").read_text())["arms"] == project.cli("show", run, "--json").json["arms"]


def test_a_run_is_found_by_folder_id_or_latest(project):
    first, second = (project.run(SUITE, "--runs", "kept").json["id"] for _ in range(2))
    assert project.cli("show", first[:-2], "--runs", "kept", "--json").json["id"] == first
    assert project.cli("show", "--runs", "kept", "--json").json["id"] == second
    assert "start of 2 runs" in project.cli("show", "20", "--runs", "kept").err
    assert project.cli("show").code == 2


STORED = Path(__file__).with_name("stored")
DIGESTS = {1: "a36512db62c129902d1a95f3495de9baaf40b2af80bc35e072c618636e768b29"}
"""A run of each format version, as the release that wrote it left it. These are never written again."""


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_run_of_every_format_opens_whole(project, version):
    run = STORED / f"format-{version}"
    assert project.cli("verify", run, "--expect", DIGESTS[version]).code == 0
    shown, rows = project.cli("show", run, "--json"), project.rows(run)
    assert (shown.code, shown.trials("old")) == (1, {"PASS": 4, "FAIL": 2, "ENV_ERROR": 2})
    assert (shown.json["cases"]["rejected"], len(rows), len(rows[4]["output"])) == (1, 16, 20_002)
    again = project.cli("regrade", run, "--suite", STORED / "suite.yaml", "--runs", "new", "--json")
    assert [again.trials(arm) for arm in ("old", "new")] == [shown.trials(arm) for arm in ("old", "new")]


@pytest.mark.parametrize("command", [["report", "-o"], ["diff", "latest", "--html"], ["compare", "latest", "--html"]])
def test_no_page_is_written_into_a_run(project, command):
    arms = {name: {"target": {"recorded": name}} for name in ("x", "xx")}
    page = Path(project.run(SUITE | {"arms": arms}).json["run"], "page.html")
    assert "never changes" in project.cli(*command, page).err
    assert not page.exists()
