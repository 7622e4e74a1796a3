"""Times whole processes, in a scratch folder and a clean environment."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

BIN = Path(sys.executable).parent
FAIRTRIAL = str(BIN / "fairtrial")

# A child's peak memory starts from its parent's, so a small process stands between this one and the timed one.
_METER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - started
open(sys.argv[1], "w").write(f"{seconds} {usage.ru_maxrss} {os.waitstatus_to_exitcode(status)}")
"""


@dataclass
class Timing:
    seconds: float
    megabytes: float
    """Of the largest single process."""
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="fairtrial-bench-") as folder:
        yield Path(folder)


def timed(argv, cwd, env=None, codes=(0,)):
    """Raises unless the process exits with one of `codes`."""
    base = {"PATH": f"{BIN}:/usr/local/bin:/usr/bin:/bin", "HOME": str(cwd), "LANG": "C.UTF-8", "NO_COLOR": "1"}
    with tempfile.NamedTemporaryFile("r") as figures:
        meter = [sys.executable, "-S", "-c", _METER, figures.name, *map(str, argv)]
        done = subprocess.run(meter, cwd=cwd, env=base | (env or {}), capture_output=True, text=True, check=False)
        seconds, peak, code = (figures.read() or "0 0 127").split()
    if int(code) not in codes:
        raise SystemExit(f"{' '.join(map(str, argv))} exited with {code}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    unit = 1 << (20 if sys.platform == "darwin" else 10)
    return Timing(float(seconds), int(peak) / unit, int(code), done.stdout, done.stderr)


def fairtrial(cwd, *args, env=None, codes=(0,)):
    return timed([FAIRTRIAL, *args], cwd, env, codes)


def median_of(timings):
    return min(timings, key=lambda timing: abs(timing.seconds - statistics.median(t.seconds for t in timings)))


def write_jsonl(path, rows):
    with open(path, "w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def report(work, timing, seconds=None, megabytes=None):
    """Prints one line, with the limits that the work should stay under."""
    limits = [f"{limit:g} {unit}" for limit, unit in ((seconds, "s"), (megabytes, "MB")) if limit]
    met = timing.seconds < (seconds or float("inf")) and timing.megabytes < (megabytes or float("inf"))
    verdict = f"{'met' if met else 'MISSED'}: under {' and '.join(limits)}" if limits else ""
    print(f"{work:<58} {timing.seconds:8.2f} s {timing.megabytes:6.0f} MB  {verdict}", flush=True)


def machine():
    return f"{os.uname().sysname} {os.uname().machine}, {os.cpu_count()} cores, Python {sys.version.split()[0]}"
