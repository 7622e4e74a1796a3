"""The manual is true: its tutorial runs, its links lead somewhere, and its YAML parses."""

import re
import subprocess
import sys

import pytest
from support.project import ROOT

from fairtrial.cli import COMMANDS
from fairtrial.text.yamlfile import parse_yaml

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.slow
def test_the_tutorial_runs_as_written(project):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text())
    script = re.sub(r"(?m)^(fairtrial .*?) +# exits (\d)$", r"\1 && exit 9 || test $? = \2", "\n".join(blocks))
    done = subprocess.run(
        ["bash", "-ex", "-c", script], cwd=project.path, env=project.environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr + done.stdout
    assert (project.path / "report.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_commands_and_yaml(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```|`[^`]*`", "", text)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        titles = re.findall(r"(?m)^#+ (.*)", linked.read_text()) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    for block in re.findall(r"(?s)```yaml\n(.*?)```", text):
        assert parse_yaml(block, page.name) or block.startswith("#")
    used = re.findall(r"(?m)(?:^|`)fairtrial ([a-z]+)", "\n".join(re.findall(r"(?s)```sh\n.*?```|`[^`\n]+`", text)))
    assert set(used) <= {name for group in COMMANDS.values() for name in group}


def test_every_page_is_listed_and_every_command_has_help(project):
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
    for name in (name for group in COMMANDS.values() for name in group):
        assert f"fairtrial {name}" in project.cli(name, "--help").out


def test_a_one_arm_run_loads_no_heavy_library(project):
    project.cli("init")
    command = [sys.executable, "-X", "importtime", "-m", "fairtrial", "run"]
    done = subprocess.run(
        command, cwd=project.path, env=project.environment(), capture_output=True, text=True, check=True
    )
    loaded = set(re.findall(r"(?m)\| +(\w+)$", done.stderr))
    assert "msgspec" in loaded
    assert not loaded & {"numpy", "scipy", "aiohttp", "jinja2", "rich", "matplotlib", "genai_prices", "distributed"}
