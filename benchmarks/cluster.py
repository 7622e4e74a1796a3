"""Trials on a real Dask scheduler on loopback: the speed-up from one worker to four, and the coordinator's cost."""

import json
import resource
import sys
from pathlib import Path

from timing import fairtrial, machine, report, scratch, write_jsonl

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.cluster import Cluster

SLOTS = 4
APP = "import time\ndef wait(seconds):\n    time.sleep(seconds) if seconds else None\n    return 'done'\n"


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(cluster, cases, seconds):
    """The timing, and the coordinator's CPU seconds. The cluster's processes are still alive, so they do not count."""
    with scratch() as folder:
        (folder / "app.py").write_text(APP)
        write_jsonl(folder / "cases.jsonl", ({"id": n, "input": seconds} for n in range(cases)))
        suite = {"cases": "cases.jsonl", "target": {"python": "app:wait"}, "checks": [{"equals": "done"}]}
        (folder / "suite.yaml").write_text(json.dumps(suite))
        before = cpu_of_children()
        timing = fairtrial(folder, "run", "--json", "--cluster", cluster.address)
    if timing.json["arms"]["default"]["trials"] != {"PASS": cases}:
        raise SystemExit(f"Not all {cases} trials passed: {timing.out}")
    return timing, cpu_of_children() - before


def main():
    print(machine())
    with scratch() as folder, Cluster(folder) as cluster:
        timings = []
        for more in (1, 3):
            cluster.add_workers(more, threads=SLOTS)
            # A worker's first run imports fairtrial.
            _, start_up = run(cluster, 1, 0)
            timings.append(run(cluster, 96, 2)[0])
            report(f"96 trials of 2 s, {len(cluster.processes) - 1} x {SLOTS} slots", timings[-1])
        speed_up = timings[0].seconds / timings[1].seconds
        print(f"Four workers are {speed_up:.2f}x as fast as one: {'met' if speed_up >= 3.5 else 'MISSED'} (3.5x)")
        timing, cpu = run(cluster, 100_000, 0)
        report("100,000 instant trials, in batches", timing)
        print(f"Coordinator CPU, reading the cases included: {(cpu - start_up) * 10:.0f} microseconds a trial")
        cluster.add_workers(1, threads=128)
        _, cpu = run(cluster, 1500, 0.3)
        print(f"Coordinator CPU for trials that go singly: {(cpu - start_up) / 1.5:.2f} milliseconds a trial")


if __name__ == "__main__":
    main()
