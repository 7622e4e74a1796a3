"""Times the audit: of generated suites of two sizes, and of GSM8K. FAIRTRIAL_DATA names the public data's folder."""

import json
import os
import random
from pathlib import Path

from timing import fairtrial, machine, report, scratch, write_jsonl

DATA = Path(os.environ.get("FAIRTRIAL_DATA", Path(__file__).parents[2] / "shared" / "data"))
PLANTED = 50


def generated(count):
    """Questions of 20 to 70 words, with some repeated exactly and some with one word changed."""
    draw = random.Random(count)
    words = ["".join(draw.choices("abcdefghijklmnop", k=draw.randint(2, 9))) for _ in range(20_000)]
    weights = list(range(1, 201)) + [200 + n / 20 for n in range(1, len(words) - 199)]
    rows = [
        {"q": " ".join(draw.choices(words, cum_weights=weights, k=draw.randint(20, 70))), "a": draw.randrange(10**4)}
        for _ in range(count - 2 * PLANTED)
    ]
    return rows + rows[:PLANTED] + [row | {"q": f"now {row['q']}"} for row in rows[PLANTED : 2 * PLANTED]]


def audit(folder, cases, shown, check):
    suite = {"cases": str(cases), "input": shown, "target": {"model": "gpt-4o"}, "checks": [check]}
    (folder / "suite.yaml").write_text(json.dumps(suite))
    return fairtrial(folder, "audit", "--json", codes=(0, 1))


def main():
    print(machine())
    with scratch() as folder:
        for count, limit in ((10_000, None), (100_000, 20)):
            write_jsonl(folder / "cases.jsonl", generated(count))
            timing = audit(folder, "cases.jsonl", "{{ q }}", {"number": "{{ a }}", "extract": "Answer: (.+)"})
            groups = {finding["code"]: len(finding.get("groups", ())) for finding in timing.json["findings"]}
            assert (timing.code, groups["duplicate"]) == (0, PLANTED), groups
            assert PLANTED * 0.9 <= groups["near_duplicate"] <= PLANTED, groups
            report(f"audit of {count:,} cases: all scanned, a sample attacked", timing, limit)
        if not (gsm8k := DATA / "gsm8k" / "test.jsonl").exists():
            print(f"GSM8K is left out: there is no {gsm8k}.")
            return
        timing = audit(folder, gsm8k, "{{ question }}", {"contains": "{{ answer.split('####')[-1] }}"})
        assert timing.json["attacks"]["a digit added"] == {"tried": 1319, "accepted": 1319}
        report("audit of GSM8K: every attack on all 1,319 cases", timing, 5)


if __name__ == "__main__":
    main()
