"""Published results, from public data; and the examples."""

import csv
import json
import random
import re
import shutil
import subprocess
import sys
from collections import defaultdict

import pytest
from pytest import approx
from support.needs import data, program
from support.project import ROOT

from fairtrial.analysis.sequential import Walk
from fairtrial.analysis.terms import Terms

pytestmark = pytest.mark.system
SWE = ("--case", "instance_id", "--arm", "run", "--score", "resolved", "--undecided", "fail", "--json")


@pytest.mark.parametrize(
    ("arm", "baseline", "cells", "p", "interval"),
    [
        ("claude-opus-4-6", "claude-opus-4-5", (360, 24, 23, 93), 1, (-0.0253, 0.0294)),
        ("claude-opus-4-6", "GPT-5.2", (350, 34, 23, 93), 0.1849, (-0.0079, 0.0520)),
        ("GPT-5.2", "Kimi-K2.5", (322, 51, 22, 105), 0.0009143, (0.0246, 0.0914)),
        ("Kimi-K2.5", "Qwen3-Coder-480B", (287, 57, 25, 131), 0.0005347, (0.0287, 0.0991)),
        ("Qwen3-Coder-480B", "Nemotron-3-Nano", (156, 156, 15, 173), 9.377e-31, (0.2359, 0.3258)),
    ],
)
def test_swe_bench(project, arm, baseline, cells, p, interval):
    found = project.cli("compare", data("swe-bench-verified/results.csv"), *SWE, "--baseline", baseline).json
    (pair,) = (comparison for comparison in found["comparisons"] if comparison["arm"] == arm)
    both = found["arms"][arm]["trials"]["PASS"] - pair["wins"]
    assert (both, pair["wins"], pair["losses"], pair["ties"] - both) == cells
    assert pair["mcnemar_p"] == approx(p, rel=1e-3, abs=0)
    assert tuple(pair["newcombe"].values()) == approx(interval, abs=5e-5)
    with open(data("swe-bench-verified/published.csv")) as file:
        published = {row["run"]: float(row["score_percent"]) / 100 for row in csv.DictReader(file)}
    assert {name: arm["pass_rate"]["estimate"] for name, arm in found["arms"].items()} == approx(published)


@pytest.mark.parametrize(
    ("arm", "baseline", "most"),
    [("Qwen3-Coder-480B", "Nemotron-3-Nano", 50), ("GPT-5.2", "Qwen3-Coder-480B", 125), ("GPT-5.2", "Kimi-K2.5", 320)],
)
def test_early_stopping_on_swe_bench(arm, baseline, most):
    scores, chance = defaultdict(dict), random.Random(0)
    with open(data("swe-bench-verified/results.csv")) as file:
        for row in csv.DictReader(file):
            scores[row["instance_id"]][row["run"]] = b"P" if row["resolved"] == "1" else b"F"
    pairs = [(case[baseline], case[arm]) for case in scores.values()]

    def walked(pairs):
        walk = Walk(Terms())
        for pair in chance.sample(pairs, len(pairs)):
            walk.add(*pair)
        return walk

    def made_equal():
        """Swaps the arms at random. A tie moves no bet, so the ties can be left out."""
        return [pair[:: chance.choice((1, -1))] for pair in pairs if pair[0] != pair[1]]

    assert sum(len(walked(pairs).pairs) for _ in range(300)) / 300 <= most
    assert sum(walked(made_equal()).settled for _ in range(1500)) / 1500 <= 0.05


def test_tau_bench(project):
    options = "--case", "task_id", "--score", "reward", "--json"
    arm = project.cli("compare", data("tau-bench/gpt-4o-airline-rewards.csv"), *options).json["arms"]["default"]
    assert arm["pass_all"] == approx({"1": 0.420, "2": 0.273, "3": 0.220, "4": 0.200}, abs=5e-4)
    assert arm["pass_at"] == approx({"1": 0.42, "2": 0.5667, "3": 0.66, "4": 0.72}, abs=5e-5)


def test_trec_eval(project):
    gold, ranked = defaultdict(list), defaultdict(list)
    for query, _, document, relevance in map(str.split, data("trec-eval/qrels.test").read_text().splitlines()):
        gold[query] += [document] * (int(relevance) > 0)
    for query, _, document, _, score, _ in map(str.split, data("trec-eval/results.test").read_text().splitlines()):
        ranked[query].append((float(score), document))
    rows = [{"id": q, "gold": gold[q], "found": [name for _, name in sorted(ranked[q], reverse=True)]} for q in ranked]
    project.write("queries.jsonl", rows)
    checks = [{"name": f"at{k}", "retrieves": {"gold": "{{ gold }}", "k": k}} for k in (1000, 1, 10, 100)]
    project.run({"cases": "queries.jsonl", "target": {"recorded": "{{ found }}"}, "checks": checks, "gate": "none"})
    measures = project.cli("compare", "--json").json["arms"]["default"]["measures"]
    published = {"mrr": 0.4064, "at1.hit": 0.3333, "at10.hit": 0.6667, "at10.precision": 0.3, "at10.recall": 0.0317}
    published |= {"at100.recall": 0.4980, "at10.ndcg": 0.3016, "ndcg": 0.4021, "average_precision": 0.1785}
    assert {name: measures[name]["mean"] for name in published} == approx(published, abs=5e-5)


def test_other_tools_logs(project):
    logs = (data(f"inspect-logs/popularity-{size}.eval") for size in (100, 10))
    found = project.cli("compare", *logs, "--json").json
    assert [arm["pass_rate"]["estimate"] for arm in found["arms"].values()] == approx([0.63, 0.8])
    assert (found["comparisons"][0]["cases"], len(found["pairings"][0]["only_baseline"])) == (10, 90)


def copy_example(project, name):
    left_out = shutil.ignore_patterns(".fixture", ".fairtrial", "*.ledger", "__pycache__")
    shutil.copytree(ROOT / "examples" / name, project.path, ignore=left_out, dirs_exist_ok=True)


def test_code_search(project):
    program("git")
    copy_example(project, "code-search")
    ran = project.run(None, "-j", 4).json
    assert ran["status"] == "confirmatory" and ran["plan"]["findings"] == {"index": "green"}
    # Only the latency range depends on how busy this machine is.
    assert {c["condition"] for c in ran["gate"] if c["outcome"] != "green"} <= {"latency range at most 0.1"}
    assert [part["cases"] for part in ran["slices"]] == [4, 6, 4, 4, 6, 3, 3]
    arms = ran["arms"].values()
    assert [(arm["trials"], arm["stability"]["identical"]) for arm in arms] == [({"PASS": 90}, 30)] * 3
    assert [arm["measures"]["output_bytes"]["total"] for arm in arms] == [65_898, 1_928_898, 2_274]
    assert ["bytes_scanned" in arm["measures"] for arm in arms] == [True, True, False]


def test_the_code_search_fixture_is_cached_and_always_the_same(project):
    program("git")
    copy_example(project, "code-search")

    def build(*options):
        subprocess.run(
            [sys.executable, "fixture.py", *options], cwd=project.path, env=project.environment(), check=True
        )
        files = [
            path for path in (project.path / ".fixture").rglob("*.*") if path.is_file() and ".git" not in path.parts
        ]
        return {path: path.read_bytes() for path in files}, {path.stat().st_mtime_ns for path in files}

    first, cached, fresh = build(), build(), build("--fresh")
    assert first == cached and first[0] == fresh[0] and first[1] != fresh[1]
    assert sum(path.suffix == ".py" and "repo" in path.parts for path in first[0]) == 130


def test_the_example_in_the_docs(project):
    copy_example(project, "quickstart")
    page = (ROOT / "docs" / "experiments.md").read_text()
    project.write("suite.yaml", re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    for command in re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].splitlines():
        if command.startswith("fairtrial"):
            ran = project.cli(*command.partition("#")[0].split()[1:])
            assert ran.code == 0, ran.out + ran.err
    assert json.loads((project.path / "suite.ledger").read_text().splitlines()[-1])["outcome"] == "green"
    assert "Confirmatory" in ran.out
