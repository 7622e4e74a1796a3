"""Linux's bubblewrap: the system read-only, the trial's own folders, and nothing else."""

import errno
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from fairtrial.sandbox.base import Launch, Sandbox, signalled
from fairtrial.sandbox.hiding import Hidden, outermost
from fairtrial.sandbox.process import Finished, clean_environment, last_line, run_process
from fairtrial.sandbox.programs import installation, programs_in
from fairtrial.sandbox.settings import Mount, SandboxSettings

_SYSTEM = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
_CONFINED = ("--unshare-all", "--unshare-user", "--die-with-parent", "--cap-drop", "ALL", "--hostname", "trial")
_KERNEL = ("--proc", "/proc", "--dev", "/dev")


class Bubblewrap(Sandbox):
    name = "bubblewrap"

    def __init__(self, settings: SandboxSettings, hidden: Hidden) -> None:
        super().__init__(settings)
        self.hidden = hidden
        self.env = clean_environment()
        self.program = shutil.which("bwrap") if sys.platform == "linux" else None
        self._installed: dict[tuple[str, str | None], set[Path]] = {}
        self._options: dict[tuple[frozenset[Path], tuple[Mount, ...]], list[str]] = {}

    def missing(self) -> list[str]:
        return self._problems

    @cached_property
    def _problems(self) -> list[str]:
        if not self.program:
            return ["bubblewrap is not installed: on Linux, `apt install bubblewrap` gets it."]
        argv = [self.program, *_CONFINED, "--ro-bind", "/", "/", *_KERNEL, "/bin/sh", "-c", ":"]
        tried = subprocess.run(argv, env=self.env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        advice = "It needs unprivileged user namespaces, which Ubuntu's AppArmor and most containers turn off."
        return [f"bubblewrap cannot start{last_line(tried.stderr)}. {advice}"] if tried.returncode else []

    async def run(self, launch: Launch) -> Finished:
        if not self.program:
            raise OSError(errno.ENOENT, self.missing()[0])
        place, view = launch.workspace, self.view(launch.workspace)
        env = {**self.env, "HOME": view.home, "TMPDIR": view.tmp, **launch.env}
        options = [*_CONFINED, *(["--share-net"] if launch.network or self.settings.network else []), *_KERNEL]
        options += ["--bind", place.tmp, view.tmp, "--bind", place.home, view.home, "--bind", place.path, view.path]
        options += [*self._shown(launch, env.get("PATH")), "--remount-ro", "/", "--chdir", view.path]
        # What the process prints cannot be told from bubblewrap's own complaints, but this it cannot write to.
        with open(os.memfd_create("status"), "rb", buffering=0) as status:
            done = await run_process(
                [self.program, *options, "--json-status-fd", str(status.fileno()), "--", *launch.argv],
                cwd="/",
                env=env,
                stdin=launch.stdin,
                timeout=launch.timeout,
                watch=launch.watch,
                detached_too=True,
                pass_fds=[status.fileno()],
            )
            if done.exit_code == 1 and b"exit-code" not in os.pread(status.fileno(), 4096, 0):
                raise OSError(errno.ENOENT, done.stderr.strip().removeprefix("bwrap: "))
        return replace(done, exit_code=signalled(done.exit_code))

    def _shown(self, launch: Launch, path: str | None) -> list[str]:
        programs: set[Path] = set()
        for name in programs_in(launch.argv):
            if (name, path) not in self._installed:
                self._installed[name, path] = installation(name, path)
            programs |= self._installed[name, path]
        key = frozenset(programs), (*self.settings.mounts, *launch.mounts)
        if key not in self._options:
            if len(self._options) > 256:
                self._options.clear()
            self._options[key] = self._lay_out(*key)
        return self._options[key]

    def _lay_out(self, programs: frozenset[Path], named: tuple[Mount, ...]) -> list[str]:
        """Options that show these, and cover whatever in them is hidden. The deeper of two places wins."""
        certificates = [Path(value) for name, value in self.env.items() if name != "PATH" and value.startswith("/")]
        found = outermost({*map(Path, _SYSTEM), Path("/etc/resolv.conf").resolve(), *certificates})
        steps = {str(path): _show(path) for path in found}
        steps |= self._covers([Mount(str(path)) for path in found if not path.is_symlink()])
        for path in outermost(programs):
            # It may be installed in a folder that was just covered, such as a .venv beside the suite.
            above = next((steps[str(folder)] for folder in (path, *path.parents) if str(folder) in steps), None)
            if above is None or above[0] == "--tmpfs":
                steps |= self._covers([Mount(str(path))]) | {str(path): _show(path)}
        steps |= self._covers(named)
        steps |= {
            mount.place: ["--bind" if mount.writable else "--ro-bind", mount.source, mount.place] for mount in named
        }
        return [word for place in sorted(steps) for word in steps[place]]

    def _covers(self, mounts: Iterable[Mount]) -> dict[str, list[str]]:
        return {
            place: ["--tmpfs", place] if is_folder else ["--ro-bind", os.devnull, place]
            for place, is_folder in self.hidden.within(mounts).items()
        }


def _show(path: Path) -> list[str]:
    """A program must stay a link, since it finds its other files from where the link leads."""
    if path.is_symlink() and (path.parent == Path("/") or (path.is_file() and os.access(path, os.X_OK))):
        return ["--symlink", os.readlink(path), str(path)]
    return ["--ro-bind", str(path), str(path)]
