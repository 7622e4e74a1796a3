"""A real Gitea server in a network namespace of its own, and a runner for it that hands each job to the real act.

Only the runner's few protocol calls are written here, since Gitea's own runner is in no registry that CI reaches.
"""

import base64
import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from datetime import UTC, datetime
from pathlib import Path

from support.forges import zipped
from support.needs import program

SETTINGS = """
WORK_PATH={home}/data
[server]
HTTP_ADDR=127.0.0.1
HTTP_PORT={port}
ROOT_URL=http://127.0.0.1:{port}/
DISABLE_SSH=true
OFFLINE_MODE=true
[database]
DB_TYPE=sqlite3
PATH={home}/gitea.db
SQLITE_JOURNAL_MODE=WAL
SQLITE_TIMEOUT=30000
[security]
INSTALL_LOCK=true
[actions]
ENABLED=true
DEFAULT_ACTIONS_URL=self
[api]
MAX_RESPONSE_ITEMS=2
[cron.update_checker]
ENABLED=false
[picture]
DISABLE_GRAVATAR=true
[log]
LEVEL=Warn
"""
NOBODY = 65534
_OFFLINE = "FAIRTRIAL_TEST_OFFLINE"


def ran_offline(request):
    """Runs this test again, in a network namespace that has only loopback. False if this is that run."""
    if os.environ.get(_OFFLINE):
        return False
    for name in ("act", "gitea"):
        program(name, "forge/bin")
    env = {name: value for name, value in os.environ.items() if name.startswith(("FAIRTRIAL_", "PATH", "TMPDIR"))}
    argv = [program("bwrap"), "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/", sys.executable]
    argv += ["-m", "pytest", "-q", "-m", "system", "-p", "no:cacheprovider", request.node.nodeid]
    done = subprocess.run(argv, cwd=request.config.rootpath, env=env | {_OFFLINE: "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 passed" in done.stdout
    return True


class Gitea:
    def __enter__(self):
        assert os.environ.get(_OFFLINE), "Gitea must have no route out: call `ran_offline` first."
        self.act, gitea = program("act", "forge/bin"), program("gitea", "forge/bin")
        self.home, self.ended, self.errors = Path(tempfile.mkdtemp(prefix="gitea-")), threading.Event(), []
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        (self.home / "app.ini").write_text(SETTINGS.format(home=self.home, port=port))
        how = {"env": {"PATH": "/usr/bin:/bin", "HOME": str(self.home), "USER": "nobody"}, "cwd": self.home}
        if os.geteuid() == 0:
            how |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            for path in (self.home, self.home / "app.ini"):
                os.chown(path, NOBODY, NOBODY)
        command = [gitea, "--config", self.home / "app.ini"]
        subprocess.run([*command, "migrate"], check=True, capture_output=True, **how)
        user = "--admin --username ci --password dummy-pass-1 --email ci@example.invalid --must-change-password=false"
        made = [*command, "admin", "user", "create", *user.split(), "--access-token"]
        printed = subprocess.run(made, check=True, capture_output=True, text=True, **how).stdout
        self.token = next(word for word in printed.split() if len(word) == 40)
        self.process = subprocess.Popen([*command, "web"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **how)
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        self.runner = threading.Thread(target=self.serve_jobs, daemon=True)
        self.runner.start()
        return self

    def __exit__(self, *raised):
        self.ended.set()
        self.runner.join(30)
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.home, ignore_errors=True)

    def api(self, path, body=None, method=None, headers=None):
        headers = {"Content-Type": "application/json", **(headers or {"Authorization": f"token {self.token}"})}
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(urllib.request.Request(self.url + path, data, headers, method=method)) as reply:
            return json.loads(reply.read() or "null")

    def serve_jobs(self):
        def call(name, body):
            return self.api(f"/api/actions/runner.v1.RunnerService/{name}", body, headers=identity)

        identity = {"Accept": "application/json"}
        token = self.api("/api/v1/admin/actions/runners/registration-token", {})["token"]
        runner = call("Register", {"name": "act", "token": token, "version": "0", "labels": ["ubuntu-latest"]})[
            "runner"
        ]
        identity = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        while not self.ended.wait(0.05):
            try:
                if task := call("FetchTask", {}).get("task"):
                    started, (result, lines) = _now(), self.run_job(task)
                    if "built" in lines:
                        self.upload(task, "report", zipped({"built.txt": "a report"}))
                    rows = [{"time": _now(), "content": line} for line in lines]
                    call("UpdateLog", {"taskId": task["id"], "index": 0, "rows": rows, "noMore": True})
                    state = {"id": task["id"], "result": result, "startedAt": started, "stoppedAt": _now()}
                    call("UpdateTask", {"state": state})
            except OSError as error:
                self.errors.append(error)

    def upload(self, task, name, data):
        """As version 4 of actions/upload-artifact does, which cannot be downloaded here."""
        service = "/twirp/github.actions.results.api.v1.ArtifactService"
        token = {"Authorization": f"Bearer {task['context']['gitea_runtime_token']}"}
        ids = {"workflowRunBackendId": task["context"]["run_id"], "workflowJobRunBackendId": task["id"], "name": name}
        address = self.api(f"{service}/CreateArtifact", ids | {"version": 4}, headers=token)["signedUploadUrl"]
        urllib.request.urlopen(urllib.request.Request(f"{address}&comp=block", data, method="PUT")).close()
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        self.api(f"{service}/FinalizeArtifact", ids | {"size": len(data), "hash": digest}, headers=token)

    def run_job(self, task):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "job.yml").write_bytes(base64.b64decode(task["workflowPayload"]))
            Path(folder, "event.json").write_text(json.dumps(task["context"]["event"]))
            argv = [program("bwrap"), "--unshare-net", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev"]
            argv += ["--bind", folder, folder, self.act, task["context"]["event_name"], "-W", "job.yml", "--json"]
            argv += ["-e", "event.json", "-P", "ubuntu-latest=-self-hosted", "--action-offline-mode"]
            argv += ["--no-cache-server", "--container-daemon-socket=-"]
            argv += ["--artifact-server-addr=127.0.0.1", "--cache-server-addr=127.0.0.1"]
            argv += [f"--secret={name}={value}" for name, value in task.get("secrets", {}).items()]
            argv += [f"--var={name}={value}" for name, value in task.get("vars", {}).items()]
            env = {"PATH": "/usr/bin:/bin", "HOME": folder, "TMPDIR": folder, "ACT_DISABLE_VERSION_CHECK": "1"}
            env["DOCKER_HOST"] = f"unix://{folder}/no-docker.sock"
            done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        events = [json.loads(line) for line in done.stdout.splitlines()]
        shown = [e for e in events if e.get("raw_output") or (e["level"] == "error" and "error" not in e)]
        return "RESULT_FAILURE" if done.returncode else "RESULT_SUCCESS", [e["msg"].rstrip() for e in shown]


def _now():
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")
