"""act, inside the sandbox. Its jobs run there directly, with no container of their own."""

import gzip
import os
import re
import shutil
import socket
import zlib
from collections.abc import Iterator
from pathlib import Path

from fairtrial.records.statuses import FAILURE, SUCCESS
from fairtrial.records.verdicts import Cause
from fairtrial.sandbox.base import Launch, Sandbox
from fairtrial.sandbox.process import Finished, describe_exit, last_line
from fairtrial.targets.base import Call
from fairtrial.targets.workflow.act_events import OTHER_SYSTEMS, read_jobs
from fairtrial.targets.workflow.act_triggers import event_of, payload_of
from fairtrial.targets.workflow.archives import Allowance, unzipped
from fairtrial.targets.workflow.backend import FILE_NAME, MAIN, Artifact, Backend, Order, Run, Stopped
from fairtrial.targets.workflow.definition import Definition, as_list
from fairtrial.targets.workflow.repository import Repository, missing_git
from fairtrial.text.values import as_text, to_json

_LINUX = ("ubuntu-latest", "ubuntu-24.04", "ubuntu-22.04", "ubuntu-20.04", "ubuntu-18.04", "self-hosted")
_OPTIONS = (
    *("--json", "--action-offline-mode", "--no-cache-server", "--container-daemon-socket=-", "--concurrent-jobs=32"),
    *("--artifact-server-addr=127.0.0.1", "--cache-server-addr=127.0.0.1", f"--defaultbranch={MAIN}"),
    # It would read these from the fixture, and would ask the `gh` program for a token.
    *(f"--{kind}-file={os.devnull}" for kind in ("env", "secret", "var", "input")),
    *("--secret=GITHUB_TOKEN=", "--use-gitignore=false"),
    # Unlike a forge's runner, it gives each step a terminal, on which a pager would wait for a key.
    "--env=PAGER=cat",
)


def _sandbox(call: Call) -> Sandbox:
    return call.site.sandbox(call.sandbox, untrusted=True)


class Act(Backend):
    def missing(self, call: Call) -> list[str]:
        sandbox = _sandbox(call)
        absent = sandbox.shares_programs and not shutil.which("act")
        hint = "the program `act` is not installed. Get it from https://nektosact.com or from conda-forge."
        return [*missing_git(), *sandbox.missing(), *[hint] * absent]

    async def start(self, call: Call) -> list[str]:
        return await _sandbox(call).start()

    async def run(self, order: Order, call: Call) -> Run:
        assert call.workspace
        sandbox, repository = _sandbox(call), Repository(call.workspace)
        commit, view = await repository.begin(), sandbox.view(call.workspace)
        has_paths = "paths" in as_text(order.definition.events)
        event = event_of(order, await repository.files() if has_paths else [FILE_NAME])
        _require_no_containers(order.definition)
        # act would take options from the fixture's own, such as one that runs a single job.
        call.workspace.clear(".actrc")
        Path(call.workspace.home, "event.json").write_bytes(to_json(payload_of(order, commit)))
        argv = ["act", event, f"--workflows={self.folder}/{FILE_NAME}", f"--eventpath={view.home}/event.json"]
        argv += [f"--artifact-server-path={view.home}/artifacts", f"--artifact-server-port={_free_port()}"]
        argv += [*_OPTIONS, *_platforms(order), *(f"--var={name}={value}" for name, value in order.variables.items())]
        argv += [f"--secret={name}={value}" for name, value in order.secrets.items()]
        env = {"ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": f"unix://{view.home}/no-docker.sock"}
        seconds = min(order.seconds, call.budget.seconds) if call.budget and call.budget.seconds else order.seconds
        try:
            done = await sandbox.run(Launch(argv, call.workspace, env, seconds))
        except OSError as error:
            raise Stopped(Cause.NOT_CONFIGURED, f"`act` cannot start: {error.strerror}") from None
        run = Run(FAILURE if done.exit_code else SUCCESS, commit, seconds=done.seconds)
        run.jobs, unmet = read_jobs(done.stdout, order.definition)
        run.fault = stopped.fault if (stopped := _trouble(done, run, unmet, seconds)) else None
        allowance = Allowance()
        run.artifacts = list(_artifacts(call.workspace.home, allowance))
        run.cut |= {"files"} if allowance.spent else set()
        return run


def _require_no_containers(definition: Definition) -> None:
    """act would pass over them."""
    for key, job in definition.jobs.items():
        if job.get("container") or job.get("services"):
            raise Stopped(Cause.NOT_CONFIGURED, f"the job `{key}` needs containers, which act has none of here")


def _platforms(order: Order) -> list[str]:
    wanted = [list(map(as_text, as_list(job.get("runs-on")))) for job in order.definition.jobs.values()]
    foreign = {label for labels in wanted if OTHER_SYSTEMS.search(" ".join(labels)) for label in labels}
    labels = {*_LINUX, *(label for labels in wanted for label in labels if re.fullmatch(r"[\w.-]+", label))}
    return [f"--platform={label}={'' if label in foreign else '-self-hosted'}" for label in sorted(labels)]


def _free_port() -> int:
    """Trials that share this machine's network must not share an artifact server."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _trouble(done: Finished, run: Run, unmet: str | None, seconds: float) -> Stopped | None:
    if done.timed_out:
        return Stopped(Cause.TIMEOUT, f"the run did not end within {seconds:g} seconds")
    if done.cut:
        return Stopped(Cause.CUT_OFF, "act printed more than can be kept, so the end of the run is unknown")
    if unmet:
        return Stopped(Cause.NOT_CONFIGURED, unmet)
    if done.exit_code not in (0, 1) or "listen tcp" in done.stderr:
        return Stopped(Cause.ENV_ERROR, f"act {describe_exit(done.exit_code)}{last_line(done.stderr)}")
    if done.exit_code and not any(job.started for job in run.jobs):
        said = " ".join(done.stderr.partition("Error: ")[2].split("Actions YAML Schema")[0].split())
        return Stopped(Cause.COMPILE_ERROR, f"the run failed with no job: {said}")
    return None


def _artifacts(home: str, allowance: Allowance) -> Iterator[Artifact]:
    """act keeps each under RUN/NAME, as one ZIP file or as single files. The jobs could have left links there."""
    found: dict[str, Artifact] = {}
    root = Path(home, "artifacts")
    for path in sorted(root.glob("*/*/**/*")):
        if os.path.realpath(path) != str(path) or not path.is_file() or not allowance.take(path.stat().st_size):
            continue
        _, name, *rest = path.relative_to(root).parts
        files, inner = found.setdefault(name, Artifact(name, {})).files, "/".join(rest)
        if inner == f"{name}.zip":
            files.update(unzipped(path.read_bytes(), allowance, f"the artifact `{name}`"))
        elif inner.endswith(".gz__"):
            files[inner.removesuffix(".gz__")] = _gunzipped(path, allowance)
        else:
            files[inner] = path.read_bytes()
    return iter(found.values())


def _gunzipped(path: Path, allowance: Allowance) -> bytes:
    try:
        with gzip.open(path) as file:
            data = file.read(max(0, allowance.bytes) + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Stopped(Cause.ENV_ERROR, f"an artifact cannot be unpacked: {error}") from None
    return data if allowance.take(len(data)) else b""
