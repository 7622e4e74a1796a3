"""A real Dask scheduler and worker processes, on explicit loopback addresses, in a clean environment."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


class Cluster:
    """With `hide`, the workers see an empty folder there, so they share none of the coordinator's files."""

    def __init__(self, folder, hide=None):
        self.folder, self.hide, self.processes = Path(folder), hide, []
        about = self.folder / "scheduler.json"
        self._start("scheduler", ["dask_scheduler", "--port", "0", "--scheduler-file", about, *_LOOPBACK])
        self.address = json.loads(wait_until(lambda: about.exists() and about.read_text()))["address"]

    def _start(self, name, arguments, env=None, around=()):
        module, *options = arguments
        home = self.folder / name
        home.mkdir()
        clean = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "HOME": str(home), "TMPDIR": str(home)}
        command = [*around, sys.executable, "-m", f"distributed.cli.{module}", *options]
        with open(self.folder / f"{name}.log", "w") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=home,
                env=clean | {"OPENBLAS_NUM_THREADS": "1"} | (env or {}),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        process.home, process.log = home, self.folder / f"{name}.log"
        self.processes.append(process)
        return process

    def add_workers(self, count, threads=2, env=None):
        around = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", self.hide] if self.hide else []
        options = ["dask_worker", self.address, "--nthreads", threads, "--no-nanny", *_LOOPBACK]
        workers = [self._start(f"worker-{len(self.processes)}", options, env, around) for _ in range(count)]
        wait_until(lambda: all("Registered to" in worker.log.read_text() for worker in workers))
        return workers

    def kill(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        for process in self.processes:
            self.kill(process)
