"""Times `compare` on tables of a million rows, and checks its answers."""

import random

from timing import fairtrial, machine, report, scratch

ROWS = 1_000_000
SHAPES = {
    "2 arms, 500,000 cases": (2, 1, ()),
    "2 arms, with a cost and clusters": (2, 1, ("--measure", "cost", "--cluster", "group")),
    "2 arms, --undecided fail --sequential": (2, 1, ("--undecided", "fail", "--sequential")),
    "20 arms, 10,000 cases, 5 repeats": (20, 5, ()),
}


def write_table(path, arms, repeats):
    """Returns how many trials the last arm passed."""
    chance, passed = random.Random(0), 0
    with open(path, "w") as file:
        file.write("case,arm,score,cost,group\n")
        for case in range(ROWS // arms // repeats):
            for arm in range(arms):
                for _ in range(repeats):
                    score = int(chance.random() < 0.5 + 0.1 * bool(arm))
                    passed += score and arm == arms - 1
                    file.write(f"case-{case},arm-{arm},{score},{chance.random():.4f},g{case % 50}\n")
    return passed


def main():
    print(machine())
    with scratch() as folder:
        for name, (arms, repeats, options) in SHAPES.items():
            passed = write_table(folder / "rows.csv", arms, repeats)
            timing = fairtrial(folder, "compare", "rows.csv", "--json", *options)
            found = timing.json
            assert found["arms"][f"arm-{arms - 1}"]["trials"]["PASS"] == passed
            assert [comparison["decision"] for comparison in found["comparisons"]] == ["better"] * (arms - 1)
            report(f"compare a million rows: {name}", timing, seconds=10)


if __name__ == "__main__":
    main()
