"""What the three arms share: reading the question, counting what the tools did, and reporting it."""

import json
import os
import sys

FIXTURE = os.environ["FIXTURE"]


class Meter:
    def __init__(self):
        self.calls = self.output_bytes = self.context_bytes = self.bytes_scanned = 0

    def count(self, asked, printed, scanned):
        """One call of a tool. `scanned` is None if the tool does not say."""
        self.calls += 1
        self.output_bytes += len(printed.encode())
        self.context_bytes += len(asked.encode()) + len(printed.encode())
        self.bytes_scanned = None if None in (scanned, self.bytes_scanned) else self.bytes_scanned + scanned
        return printed

    def run(self, argv, folder, scanned):
        import subprocess

        done = subprocess.run(argv, cwd=f"{FIXTURE}/{folder}", capture_output=True, text=True, check=False)
        if done.returncode > 1:
            sys.exit(done.stderr)
        return sorted(self.count(" ".join(argv), done.stdout, scanned).splitlines())


def module_at(path):
    return path.removesuffix(".py").replace("/", ".")


def serve(answer):
    """Prints the ranked modules that `answer(meter, kind, subject)` gives. What git reads is not counted."""
    question, meter = json.load(sys.stdin), Meter()
    kind, subject = question["kind"], question["subject"]
    if kind == "impact":
        (changed,) = meter.run(["git", "--no-optional-locks", "ls-files", "--modified"], subject, 0)
        subject = module_at(changed)
    print(json.dumps(list(answer(meter, kind, subject))))
    with open(os.environ["FAIRTRIAL_RESULT"], "w") as file:
        json.dump({"metrics": vars(meter) | {"output_tokens": meter.output_bytes / 4}}, file)


def follow(importers, kind, subject):
    """Answers a question about dependents, given a way to find the modules that import any of some others."""
    found = edge = importers([subject])
    if kind == "two_step":
        return [name for name in importers(found) if name not in found]
    while kind == "impact" and edge:
        edge = [name for name in importers(edge) if name not in found]
        found = found + edge
    return found
