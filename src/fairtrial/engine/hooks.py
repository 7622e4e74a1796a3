"""`setup` and `reset`: the user's own commands, around a trial, a case or the run."""

import os
from collections.abc import Iterable

from fairtrial.errors import Unusable
from fairtrial.records.evidence import Evidence, Fault
from fairtrial.records.verdicts import Cause
from fairtrial.sandbox.process import clean_environment, last_line, run_process
from fairtrial.suite.spec import Hook, SuiteSpec
from fairtrial.targets.attempts import with_retries
from fairtrial.targets.base import Call


class Surroundings:
    """Once a reset has failed, `spoiled` says why, and nothing more may run here."""

    def __init__(self, spec: SuiteSpec) -> None:
        self.spec = spec
        self.around_trials = any(hook.per == "trial" for hook in spec.setup + spec.reset)
        self.spoiled: Fault | None = None

    async def set_up_trial(self, call: Call) -> Fault | None:
        if call.workspace:
            call.workspace.may_be_in_use = True
        return await _run_all(
            _per(self.spec.setup, "trial"), call, "set-up", call.workspace.path if call.workspace else None
        )

    async def set_up(self, per: str, call: Call) -> Fault | None:
        """For a case or the run, with the usual retries. A trial's own is retried with the trial."""

        async def attempt() -> Evidence:
            return Evidence(fault=await _run_all(hooks, call, "set-up"))

        hooks = _per(self.spec.setup, per)
        return (await with_retries(attempt, call.site.throttle, call.timeout))[-1].fault if hooks else None

    async def reset(self, per: str, call: Call) -> None:
        # Never in the workspace: what the target left there must not run outside its sandbox.
        # The run's own reset is tried whatever came before, since it stops what the set-up started.
        if (per == "run" or not self.spoiled) and (fault := await _run_all(_per(self.spec.reset, per), call, "reset")):
            self.spoiled = self.spoiled or Fault(Cause.RESET_FAILED, fault.reason)

    async def reset_fully(self, call: Call) -> None:
        """Brings the environment back to how the run found it after its set-up."""
        if _per(self.spec.reset, "run") and not self.spoiled:
            await self.reset("run", call)
            if not self.spoiled and (fault := await self.set_up("run", call)):
                self.spoiled = Fault(Cause.RESET_FAILED, fault.reason)


def _per(hooks: Iterable[Hook], per: str) -> list[Hook]:
    return [hook for hook in hooks if hook.per == per]


async def _run_all(hooks: list[Hook], call: Call, what: str, folder: str | None = None) -> Fault | None:
    for hook in hooks:
        site = call.site
        home = call.workspace.home if folder and call.workspace else site.shared(Surroundings, lambda: _home(call))
        env = clean_environment() | {"HOME": home} | call.env
        try:
            argv = hook.command.render(call)
            cwd = folder or str(site.folder)
            done = await run_process(argv, cwd=cwd, env=env, timeout=hook.timeout, leave_running=True)
        except (OSError, Unusable) as error:
            return Fault(Cause.ENV_ERROR, f"the {what} command cannot start: {error}")
        if done.failure:
            return Fault(Cause.ENV_ERROR, f"the {what} command {done.failure}{last_line(done.stderr)}")
    return None


def _home(call: Call) -> str:
    os.mkdir(home := call.site.fresh_path())
    return home
