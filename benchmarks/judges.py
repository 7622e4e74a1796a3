"""Times calibration, drift, judged runs and blind rating, and simulates the corrected interval's coverage."""

import csv
import json
import random
import sys
from pathlib import Path

from timing import fairtrial, report, scratch, write_jsonl

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.judging import correction_coverage

LABELS, TRIALS = 100_000, 10_000


def tables(folder):
    draw, rows = random.Random(0), []
    for number in range(LABELS):
        label = draw.random() < 0.6
        rows.append(
            (
                number,
                label,
                label != (draw.random() < 0.15),
                draw.randint(1, 5),
                draw.random(),
                "x" * draw.randint(5, 200),
            )
        )
    with open(folder / "labels.csv", "w", newline="") as file:
        csv.writer(file).writerows([("id", "label", "verdict", "stars", "score", "output"), *rows])
    timing = fairtrial(folder, "calibrate", "labels.csv", "--json")
    assert timing.json["judges"]["verdict"]["agree"] == sum(row[1] == row[2] for row in rows)
    report(f"calibrate, {LABELS:,} labels", timing, seconds=3)
    (folder / "baseline.json").write_text(timing.out)

    timing = fairtrial(folder, "calibrate", "labels.csv", "--label", "stars", "--verdict", "score", "--json")
    assert abs(timing.json["judges"]["score"]["spearman"]) < 0.02
    report(f"calibrate, {LABELS:,} scores", timing, seconds=3)

    timing = fairtrial(folder, "drift", "baseline.json", "baseline.json", "--json")
    assert timing.json["items"] == LABELS
    report(f"drift, {LABELS:,} items", timing)


def judged_run(folder):
    write_jsonl(
        folder / "cases.jsonl", ({"input": f"Q{n}", "out": f"A{n} " * 50, "label": n % 2} for n in range(TRIALS))
    )
    (folder / "judge.py").write_text("async def judge(prompt):\n    return {'answer': 'yes', 'reason': 'It does.'}\n")
    suite = {"cases": "cases.jsonl", "target": {"recorded": "{{ out }}"}, "judges": [{"python": "judge:judge"}]}
    (folder / "suite.yaml").write_text(json.dumps(suite | {"checks": [{"judge": "It names a number"}]}))
    for work, arguments in (("run", ["run"]), ("regrade, replaying replies", ["regrade", "latest"])):
        timing = fairtrial(folder, *arguments, "--json")
        assert timing.json["arms"]["default"]["trials"] == {"PASS": TRIALS}
        report(f"{work}, {TRIALS:,} judged trials", timing)
    timing = fairtrial(folder, "calibrate", "latest", "--label", "label", "--json")
    assert timing.json["corrected"]["default"]["estimate"] == 0.5
    report(f"calibrate, a run of {TRIALS:,}", timing)
    timing = fairtrial(folder, "rate", "export", "--json")
    assert timing.json["items"] == TRIALS
    report(f"rate export, {TRIALS:,} outputs", timing)


def coverage():
    print("\ncases  labels  true rate  recall  false passes  covered  width  covered, uncorrected")
    for cases, labels in ((100, 20), (100, 100), (2000, 50), (2000, 400)):
        for judge in ((0.5, 0.9, 0.3), (0.9, 0.95, 0.6), (0.2, 0.7, 0.05), (0.7, 0.5, 0.5)):
            covered, width, uncorrected = correction_coverage(cases, labels, *judge, runs=20_000)
            assert covered > 0.935
            setting = f"{cases:5} {labels:7} {judge[0]:10} {judge[1]:7} {judge[2]:13}"
            print(f"{setting} {covered:8.1%} {width:6.2f} {uncorrected:21.1%}")


if __name__ == "__main__":
    with scratch() as folder:
        tables(folder)
        judged_run(folder)
    coverage()
