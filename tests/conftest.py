import pytest
from hypothesis import settings
from support import needs
from support.project import Project
from support.servers import Server

from fairtrial.targets import attempts

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return Project(tmp_path / "project")


@pytest.fixture(scope="session")
def has_git():
    needs.program("git")


@pytest.fixture
def serve():
    servers = []

    def start(answer):
        servers.append(Server(answer))
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch):
    monkeypatch.setattr(attempts, "BACK_OFF", (0.01, 0.02))
