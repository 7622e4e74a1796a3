from agents.conftest import podman  # noqa: F401
