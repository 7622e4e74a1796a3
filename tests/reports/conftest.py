import pytest


@pytest.fixture
def view(project):
    """Starts `fairtrial view`, and gives the address that it printed."""
    servers = []

    def start(*args):
        servers.append(project.spawn("view", *args))
        address = servers[-1].stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:"), servers[-1].stderr.read()
        return address

    yield start
    for server in servers:
        server.terminate()
        assert "Traceback" not in server.communicate(timeout=30)[1]
