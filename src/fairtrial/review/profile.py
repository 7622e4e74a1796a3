"""A profile tells reviewers what to look at. The built-in ones are files, to be copied and edited."""

from pathlib import Path
from typing import Annotated, Any, Self

from msgspec import Meta, Struct

from fairtrial.errors import suggest
from fairtrial.text.binding import At, bind, bind_fields
from fairtrial.text.yamlfile import load_yaml

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("profiles").glob("*.yaml"))}


class Profile(Struct, frozen=True):
    guidance: Annotated[str, Meta(min_length=1)]
    """What to look at, and what to leave."""
    name: str = "custom"
    rerun: bool = False
    """Run `modeling-run.json` again, and compare the metrics."""

    @classmethod
    def from_suite(cls, value: Any, at: At) -> Self:
        """From a built-in name, a YAML file, a file of plain guidance, or a mapping."""
        if isinstance(value, dict) and "file" not in value:
            return bind_fields(value, cls, at)
        name = bind(value["file"] if isinstance(value, dict) else value, str, at)
        if name not in BUILT_IN and not Path(name).suffix:
            raise at.error(f"there is no profile `{name}`. {suggest(name, BUILT_IN)} A file's path works too.")
        path = BUILT_IN.get(name) or at.path(name)
        if path.suffix.lower() in (".yaml", ".yml", ".json"):
            return bind_fields(load_yaml(path, name), cls, at.moved(name, path.parent))
        return bind_fields({"guidance": at.read(name).strip(), "name": path.stem}, cls, at)
