"""The `sandbox` setting."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from fairtrial.text.binding import At, bind_fields, overlay, pick

Absolute = Annotated[str, Meta(pattern=r"^/[^/]", examples=["/app"])]


class Mount(Struct, frozen=True, rename={"source": "from", "target": "to"}):
    source: str
    """A file or folder of this machine."""
    target: Absolute | None = None
    """Where it shows in the sandbox; by default at the same path."""
    writable: bool = False
    """Trials then share it, and can affect each other."""

    @property
    def place(self) -> str:
        return self.target or self.source

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        mount = bind_fields(value if isinstance(value, dict) else {"from": value}, cls, at)
        # A toolchain or a cache is too large to be hashed with the suite's inputs.
        return replace(mount, source=str(replace(at, inputs=set()).path(mount.source)))


class SandboxSettings(Struct, frozen=True, omit_defaults=True):
    kind: Literal["bubblewrap", "container", "none"] | None = None
    """By default `container` if there is an image, else the first real sandbox that this machine has."""
    network: bool | None = None
    """Off by default, except for an agent and for `prepare`."""
    mounts: tuple[Mount, ...] = ()
    """Further files and folders to show, read-only: each a path, or `{from, to, writable}`."""
    image: Annotated[str, Meta(pattern=r"^\w\S*$", examples=["python:3.12-slim"])] | None = None
    """A container image. With neither this nor `dockerfile`, one that holds the named agents is built."""
    dockerfile: Path | None = None
    """A Dockerfile, or the folder that holds one. Its folder is the build's context."""
    engine: Literal["docker", "podman"] | None = None
    """By default the first of the two that works."""
    workdir: Absolute | None = None
    """Where the workspace shows; by default the image's WORKDIR, or /trial/workspace."""

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        return value if isinstance(value, cls) else bind_fields(_long_form(value), cls, at)

    def validate(self, at: At) -> None:
        if self.image and self.dockerfile:
            raise at.error("a sandbox has either an `image` or a `dockerfile`. Keep one.")
        if (self.image or self.dockerfile or self.engine) and self.kind not in (None, "container"):
            raise at.error(f"`image`, `dockerfile` and `engine` go with `kind: container`, not `{self.kind}`.")
        if self.kind == "none" and (self.network is False or self.workdir):
            raise at.error("`none` isolates nothing, so it cannot turn the network off or move the workspace.")

    def __or__(self, over: "SandboxSettings | None") -> "SandboxSettings":
        if over is None:
            return self
        stated = {name: value for name, value in asdict(over).items() if value is not None}
        if over.image or over.dockerfile:
            stated |= {"kind": over.kind or "container", "image": over.image, "dockerfile": over.dockerfile}
        return replace(self, **stated | {"mounts": self.mounts + over.mounts})

    @property
    def build_file(self) -> Path | None:
        return self.dockerfile / "Dockerfile" if self.dockerfile and os.path.isdir(self.dockerfile) else self.dockerfile


def _long_form(value: Any) -> dict[str, Any]:
    """Reads `KIND`, `{KIND: {...}}` and `{container: IMAGE}` too."""
    if not isinstance(value, dict):
        return {"kind": value}
    kind = next((key for key in value if key in ("bubblewrap", "container", "none")), None)
    if kind is None:
        return value
    own = value[kind] if isinstance(value[kind], dict) else {"image": value[kind]} if value[kind] else {}
    return overlay(overlay(pick(value, lambda key: key != kind), own), {"kind": kind})
