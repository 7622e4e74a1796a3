"""The schema, the reference page, shell completion, the GitHub Actions job, and installing."""

import re
import subprocess
import sys

import jsonschema_rs
import pytest
import yaml
from support.project import ROOT

from fairtrial.interop.schema import suite_schema
from fairtrial.text.binding import plain
from fairtrial.text.yamlfile import load_yaml

SUITES = sorted([*ROOT.glob("examples/**/*suite.yaml"), *ROOT.glob("src/fairtrial/starters/*/suite.yaml")])
SUITE = {"cases": "cases.csv", "target": {"command": ["cat"]}, "checks": [{"equals": "a"}]}


@pytest.fixture(scope="module")
def validator():
    jsonschema_rs.meta.validate(schema := suite_schema())
    return jsonschema_rs.validator_for(schema)


def test_the_schema_accepts_every_example_and_starting_suite(validator):
    assert validator.is_valid(SUITE) and len(SUITES) > 5
    for path in SUITES:
        assert not [str(error)[:300] for error in validator.iter_errors(plain(load_yaml(path), numbers=True))], path


def test_the_schema_accepts_the_suites_and_parts_of_suites_in_the_docs(validator, project):
    keys, tried = suite_schema()["properties"].keys(), 0
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for block in re.findall(r"(?s)```yaml\n(.+?)```", page.read_text()):
            part = plain(load_yaml(project.write("part.yaml", block)), numbers=True) if block[0] != "#" else None
            if isinstance(part, dict) and part.keys() <= keys:
                assert not [str(error)[:300] for error in validator.iter_errors(SUITE | part)], page
                tried += 1
    assert tried > 20


@pytest.mark.parametrize(
    "slip",
    [
        {"repeat": 2},
        {"repeats": 0},
        {"repeats": "many"},
        {"checks": [{"contians": "a"}]},
        {"checks": [{"contains": "a", "tolerance": 1}]},
        {"checks": [{"contains": "a", "of": "sterr"}]},
        {"target": {"model": {"name": "m", "api": "other"}}},
        {"target": {"http": {"url": "http://127.0.0.1", "header": {}}}},
        {"cases": [{"id": "a", "check": []}]},
        {"arms": {"new": {"enviroment": {}}}},
        {"gate": {"pass_rate": 90}},
    ],
)
def test_the_schema_and_the_loader_refuse_the_same_slips(project, validator, slip):
    project.write("cases.csv", "input\na\n")
    assert not validator.is_valid(SUITE | slip)
    assert project.run(SUITE | slip).code == 2


def test_the_reference_page_is_current(project):
    page = (ROOT / "docs/suite-reference.md").read_text()
    assert project.cli("schema", "--markdown").out == page, "Run: fairtrial schema --markdown > docs/suite-reference.md"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("re", "resume regrade report review"), ("run --clu", "--cluster"), ("report --format ju", "junit")],
)
def test_bash_completes_as_the_docs_say(project, typed, offered):
    line = re.search(r"`(eval .*bash_source.*)`", (ROOT / "docs/ci.md").read_text())[1]
    words = f"COMP_WORDS=(fairtrial {typed}); COMP_CWORD={len(typed.split())}"
    script = f'{line}; {words}; _fairtrial_completion fairtrial; echo "${{COMPREPLY[@]}}"'
    assert subprocess.check_output(["bash", "-c", script], env=project.environment(), text=True).strip() == offered


@pytest.mark.slow
def test_the_actions_job_fails_on_red_and_still_reports(project, tmp_path):
    job = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text())[1])["jobs"]["evals"]
    scripts = {step.get("name"): step.get("run") for step in job["steps"]}
    project.write("suite.yaml", SUITE | {"cases": [{"input": "b"}]})
    env = project.environment({"RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")})
    codes = [subprocess.call(["bash", "-ec", scripts[name]], cwd=project.path, env=env) for name in ("Run", "Report")]
    assert codes == [1, 0]
    assert "RED" in (tmp_path / "summary").read_text().upper()
    assert {path.name for path in (tmp_path / "evals").iterdir()} == {"runs", "report.html", "junit.xml"}


def test_a_missing_extra_gives_the_command_that_installs_it(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "fairtrial.engine.cluster.coordinator", raising=False)
    ran = project.run(SUITE, "--cluster", "tcp://127.0.0.1:1")
    assert ran.code == 2 and "-m pip install 'distributed>=" in ran.err
