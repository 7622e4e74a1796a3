import ctypes
import os
import shutil
import subprocess
import tarfile

import pytest
from support import needs
from support.project import BIN

NEW_NETWORK = 0x40000000
PODMAN_SETTINGS = """
[containers]
default_ulimits = []
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
tmp_dir = "{folder}/tmp"
"""
PODMAN_STORAGE = '[storage]\ndriver = "vfs"\ngraphroot = "{folder}/graph"\nrunroot = "{folder}/run"\n'


@pytest.fixture
def bubblewrap():
    needs.program("bwrap")


@pytest.fixture
def loopback_only():
    """Moves this thread, and so all that it starts, to a network with no way out."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as before:
        if libc.unshare(NEW_NETWORK):
            needs.lacking("only root can make a network namespace")
        try:
            subprocess.run([needs.program("ip"), "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(before.fileno(), NEW_NETWORK) == 0


@pytest.fixture
def agents(bubblewrap, loopback_only):
    """The variables with which the real agent programs are found."""
    folders = {os.path.dirname(needs.program(name, "agents/bin")) for name in ("claude", "codex", "gemini", "mini")}
    return {"PATH": ":".join([str(BIN), *folders, os.environ["PATH"]])}


@pytest.fixture(scope="session")
def podman(tmp_path_factory):
    """The variables of a Podman with a store of its own, which holds `localhost/tiny`, made from busybox."""
    folder, busybox = tmp_path_factory.mktemp("pm"), needs.program("busybox")
    (folder / "containers.conf").write_text(PODMAN_SETTINGS.format(folder=folder))
    # Podman refuses a long path for its sockets.
    short = subprocess.check_output(["mktemp", "-d"], text=True).strip()
    (folder / "storage.conf").write_text(PODMAN_STORAGE.format(folder=short))
    env = {"CONTAINERS_CONF": f"{folder}/containers.conf", "CONTAINERS_STORAGE_CONF": f"{folder}/storage.conf"}
    with tarfile.open(folder / "tiny.tar", "w") as image:
        image.add(busybox, "bin/busybox")
        for name in set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}:
            link = tarfile.TarInfo(f"bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            image.addfile(link)
    command = [needs.program("podman"), "import", "--quiet", folder / "tiny.tar", "localhost/tiny"]
    subprocess.run(command, env=env | {"PATH": os.environ["PATH"]}, check=True, capture_output=True)
    yield env
    shutil.rmtree(short, ignore_errors=True)
