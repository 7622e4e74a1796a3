"""A round of review without model time: four browser cards, and a large project."""

import json
import shutil
from pathlib import Path

from timing import fairtrial, median_of, report, scratch

EXAMPLE = Path(__file__).parents[1] / "examples" / "review"


def browser_round():
    with scratch() as folder:
        shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
        timing = fairtrial(folder, "review", "site", "--config", "review.yaml", "--json", codes=(1,))
    assert (timing.json["pictures"], timing.json["score"], timing.json["reused"]) == (4, 52.5, False)
    return timing


def large_project():
    with scratch() as folder:
        for number in range(10_000):
            (package := folder / f"package{number % 100}").mkdir(exist_ok=True)
            (package / f"module{number}.py").write_text(f"value = {number}\n" * 300)
        reviewer = {"command": """echo '{"score": 100, "findings": []}'"""}
        (folder / "review.yaml").write_text(json.dumps({"attacker": reviewer, "required_shots": 0}))
        first, again, status = (fairtrial(folder, "review", "--json", *more) for more in ((), (), ("--status",)))
    assert (first.json["reused"], again.json["reused"], status.json["passed"]) == (False, True, True)
    report("review: 10,000 files, three command reviewers", first)
    report("review: the same again, unchanged", again)
    report("review --status: 10,000 files", status)


if __name__ == "__main__":
    report("review: a round with four browser cards", median_of([browser_round() for _ in range(3)]), seconds=6)
    large_project()
