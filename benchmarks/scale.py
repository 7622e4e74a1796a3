"""fairtrial alone on large and awkward inputs. Pass words to run only the groups of those names."""

import json
import shutil
import sys

from mock_model import mock_model
from timing import fairtrial, machine, median_of, report, scratch, write_jsonl

ECHO = "def echo(text):\n    return text\n\ndef long(text):\n    return (text + ' ') * (200_000 // (len(text) + 1))\n"
ECHO += "\nasync def later(text):\n    return text\n"
ECHO += "\ndef same(evidence, vars):\n    return evidence.output == vars['gold']\n"
CHECKS = [{"equals": "{{ gold }}"}, {"matches": r"^item \d+$"}]


def prepare(folder, count, row=lambda n: {}, **suite):
    write_jsonl(
        folder / "cases.jsonl",
        ({"id": f"c{n}", "input": f"item {n}", "gold": f"item {n}"} | row(n) for n in range(count)),
    )
    (folder / "app.py").write_text(ECHO)
    (folder / "suite.yaml").write_text(
        json.dumps({"cases": "cases.jsonl", "target": {"python": "app:echo"}, "checks": CHECKS} | suite)
    )


def run(folder, title, trials, *args, env=None, **limits):
    timing = fairtrial(folder, "run", "--json", *args, env=env)
    assert sum(arm["trials"]["PASS"] for arm in timing.json["arms"].values()) == trials
    report(title, timing, **limits)
    return timing.json


def start(folder):
    report("--help", median_of([fairtrial(folder, "--help") for _ in range(9)]), seconds=0.1)
    prepare(folder, 10)
    first = run(folder, "run, 10 cases", 10)
    for number in range(5000):
        shutil.copytree(first["run"], folder / ".fairtrial/runs" / f"20200101-{number:06}")
    run(folder, "run, 10 cases, beside 5,000 stored runs", 10)
    report("show latest, beside 5,000 stored runs", fairtrial(folder, "show"))


def stored(folder):
    prepare(folder, 100_000)
    first = run(folder, "run, 100,000 trials", 100_000)["id"]
    for command in (["show"], ["verify"], ["regrade"], ["diff", first, "latest"]):
        report(f"{command[0]}, 100,000 trials", fairtrial(folder, *command), seconds=3, megabytes=200)
    report("check, 100,000 cases", fairtrial(folder, "check"))
    for kind in ("jsonl", "csv", "junit", "markdown"):
        report(f"report --format {kind}, 100,000 trials", fairtrial(folder, "report", "--format", kind, "-o", "out"))


def million(folder):
    prepare(folder, 1_000_000)
    run(folder, "run, 1,000,000 trials", 1_000_000, megabytes=300)


def shapes(folder):
    prepare(folder, 5000, target={"python": "app:long"}, checks=[{"contains": "{{ gold }}"}])
    run(folder, "5,000 outputs of 200 kB", 5000, megabytes=200)
    prepare(folder, 10_000, lambda n: {f"column {k}": f"cell {n} {k}" for k in range(200)})
    run(folder, "10,000 cases of 200 columns", 10_000)
    prepare(folder, 1000, arms={f"arm{k}": {"env": {"ARM": str(k)}} for k in range(20)})
    run(folder, "1,000 cases on 20 arms", 20_000)
    prepare(folder, 10_000, checks=[{"not_contains": f"word {k} {{{{ gold }}}}"} for k in range(50)])
    run(folder, "10,000 cases with 50 checks", 10_000)
    prepare(folder, 10_000, target={"python": "app:later"}, checks=[{"python": "app:same"}])
    run(folder, "10,000 async cases with a Python check", 10_000)
    prepare(folder, 10_000, input="{{ input | lower }}", checks=[{"equals": "{{ gold | trim }}", "when": "id != 'x'"}])
    run(folder, "10,000 cases with Jinja expressions", 10_000)
    prepare(folder, 10_000, secrets=["TOKEN"])
    run(folder, "10,000 cases with a declared secret", 10_000, env={"TOKEN": "a-made-up-token"})
    for number in range(5000):
        (folder / f"tree/{number % 50}").mkdir(parents=True, exist_ok=True)
        (folder / f"tree/{number % 50}/{number}.txt").write_text(f"{number} " * 500)
    prepare(folder, 10, target={"command": ["tee", "out.txt"]}, files={".": "tree"})
    run(folder, "10 commands in a workspace of 5,000 files", 10)


def jobs(folder):
    """The six recipes, against a server that answers at once."""
    with mock_model(0) as url:
        model, prices = {"name": "mock", "base_url": url}, {"mock": {"input": 1, "output": 1}}
        for count in (1000, 10_000):
            http = {"url": f"{url}/echo", "json": {"message": "{{ input }}", "id": "{{ trial.id }}"}, "output": "reply"}
            sheet = [{"from": "cases.jsonl", "group_by": "talk"}]
            prepare(folder, count * 2, lambda n: {"talk": n // 2}, cases=sheet, target={"http": http})
            run(folder, f"HTTP bot, {count:,} conversations of two turns", count)
            axes = {
                axis: {f"{axis}{k}": {"target": {"model": {"params": {axis: k}}}} for k in range(n)}
                for axis, n in (("m", 3), ("p", 2))
            }
            prepare(folder, count, target={"model": model}, matrix=axes, prices=prices, concurrency=32)
            run(folder, f"three models by two prompts, {count:,} cases, capped", count * 6, "--max-cost", 100)
            rag = [{"retrieves": "{{ gold }}", "k": 3}]
            gate = {"metrics": {"recall": {"mean_at_least": 0.8}, "seconds": {"p95_at_most": 3}}}
            prepare(folder, count, lambda n: {"input": ["a", f"item {n}", "b"]}, checks=rag, gate=gate)
            run(folder, f"RAG app, {count:,} cases", count)
            prepare(
                folder,
                count,
                target={"model": model | {"tools": [{"name": "look"}]}},
                checks=[{"calls": "look"}],
                prices=prices,
            )
            run(folder, f"tool-calling model, {count:,} cases", count)
            if count == 10_000:
                again = run(folder, "reusing 10,000 trials", count, "--reuse", "latest", seconds=2)
                assert again["arms"]["default"]["reused"] == count
            prepare(folder, count, target={"python": "app:echo", "interpreter": sys.executable})
            run(folder, f"Python app, {count:,} cases", count)
            (folder / "golden").mkdir(exist_ok=True)
            for number in range(count):
                (folder / f"golden/c{number}.txt").write_text(f"item {number}\n")
            prepare(
                folder,
                count,
                target={"command": ["echo", "{{ gold }}"]},
                checks=[{"equals": {"file": "golden/{{ id }}.txt"}}],
            )
            run(folder, f"command line with golden files, {count:,} cases", count)


print(machine())
for group in (start, stored, million, shapes, jobs):
    if group.__name__ in sys.argv[1:] or not sys.argv[1:]:
        with scratch() as place:
            group(place)
