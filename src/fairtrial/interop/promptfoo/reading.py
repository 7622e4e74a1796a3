"""promptfoo's files and templates."""

import glob
import re
from pathlib import Path
from typing import Any

from fairtrial.errors import Unusable
from fairtrial.text import templates
from fairtrial.text.binding import plain
from fairtrial.text.files import read_text
from fairtrial.text.yamlfile import load_yaml

CODE_SUFFIXES = (".js", ".cjs", ".mjs", ".ts", ".py", ".rb", ".sh")
_DATA_SUFFIXES = (".yaml", ".yml", ".json")
_ENV = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")


def is_file(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("file://")


def files_named(reference: str, folder: Path) -> list[Path]:
    """Raises Unusable for code, which cannot be read without running it."""
    name = reference.removeprefix("file://")
    if Path(re.sub(r":[\w.]+$", "", name)).suffix in CODE_SUFFIXES:
        raise Unusable(f"the code in `{name}`")
    names = [name] if (folder / name).is_file() else sorted(glob.glob(name, root_dir=folder, recursive=True))
    if not names:
        raise Unusable(f"the file `{name}`, which is not there")
    return [folder / found for found in names]


def load_data(path: Path) -> Any:
    """YAML or JSON as data; any other file as text."""
    is_data = path.suffix.lower() in _DATA_SUFFIXES
    return plain(load_yaml(path), numbers=True) if is_data else read_text(path).strip()


def loaded(value: Any, folder: Path) -> Any:
    """The value, or the content of the one file that it names."""
    if not is_file(value):
        return value
    first, *others = files_named(value, folder)
    if others:
        raise Unusable(f"the pattern `{value}`, which names several files")
    return load_data(first)


def with_references(config: dict[str, Any]) -> Any:
    """Fills in each `{$ref: "#/assertionTemplates/NAME"}`. Any other `$ref` may be a JSON Schema's own."""
    shared = {
        f"#/{section}/{name}": value
        for section in ("assertionTemplates", "definitions")
        if isinstance(config.get(section), dict)
        for name, value in config[section].items()
    }

    def filled(value: Any, key: str = "") -> Any:
        if isinstance(value, list):
            return [filled(item) for item in value]
        if not isinstance(value, dict) or key in ("value", "vars"):
            return value
        if len(value) == 1 and isinstance(name := value.get("$ref"), str) and name in shared:
            return shared[name]
        return {name: filled(item, name) for name, item in value.items()}

    return filled(config)


def listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def each_text(value: Any, change: Any) -> Any:
    if isinstance(value, dict):
        return {key: each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def literal(value: Any) -> Any:
    """A template that gives exactly this value."""
    return each_text(value, templates.literal)


def as_jinja(text: str) -> str:
    """Nunjucks is close to Jinja. A filter that Jinja lacks shows when the template is read."""
    return re.sub(r"(\{\{[^{}]*\|\s*)dump\b", r"\1tojson", text)


def with_secrets(value: Any) -> Any:
    return each_text(value, lambda text: _ENV.sub(r"{{ secrets.\1 }}", as_jinja(text)))


def rendered(text: str, variables: dict[str, Any]) -> str:
    try:
        return templates.parse_template(as_jinja(text)).text(variables)
    except Unusable as error:
        raise Unusable(f"the template `{text}`: {error}") from None


def refuse_others(settings: dict[str, Any], known: set[str], where: str) -> None:
    if others := sorted(key for key, value in settings.items() if key not in known and value not in (None, {}, [])):
        raise Unusable(f"`{others[0]}` in {where}")
