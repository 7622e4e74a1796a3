"""Runs another tool with a clean environment, a dummy key and no telemetry, where there is only loopback."""

import os
import subprocess

from support.project import BIN

_QUIET = {
    "DO_NOT_TRACK": "1",
    "OPENAI_API_KEY": "dummy-key-for-the-mock",
    **{f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING")},
    **{f"PROMPTFOO_DISABLE_{what}REMOTE_GENERATION": "true" for what in ("", "REDTEAM_")},
}


def in_isolation(command, folder, programs):
    """Returns what it printed."""
    env = _QUIET | {"PATH": f"{programs}:{BIN}:/usr/sbin:/usr/bin:/bin", "HOME": str(folder), "LANG": "C.UTF-8"}
    inside = ["unshare", "-rn" if os.geteuid() else "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    done = subprocess.run(
        [*inside, *map(str, command)], cwd=folder, env=env, capture_output=True, text=True, timeout=300
    )
    return done.stdout + done.stderr
