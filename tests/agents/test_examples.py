"""The example, the starting suite and the docs' suites, as they are written."""

import re
import shutil
import subprocess

import pytest
import yaml
from support.project import ROOT
from support.scripted_model import scripted

pytestmark = pytest.mark.system


def suites_in(page):
    return re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def with_target(project, target, **more):
    suite = yaml.safe_load((project.path / "suite.yaml").read_text())
    project.write("suite.yaml", suite | {"target": target or suite["reference"]} | more)


def real(name, server):
    return {"agent": {"name": name, "model": "scripted", "base_url": server.url}}


@pytest.fixture(params=["example", "starter"])
def tasks(request, project, bubblewrap):
    if request.param == "starter":
        project.cli("init", "agent")
        return 8
    shutil.copytree(ROOT / "examples/agents-md", project.path, dirs_exist_ok=True)
    return 7


def test_each_reference_passes_and_doing_nothing_fails(project, tasks):
    checks = yaml.safe_load((project.path / "suite.yaml").read_text())["checks"][:1]
    with_target(
        project,
        None,
        arms={"solved": {}, "idle": {"target": {"command": "echo done"}}},
        budget=None,
        checks=checks,
        gate="none",
    )
    ran = project.run(None, "--repeats", 1)
    assert (ran.trials("solved"), ran.trials("idle")) == ({"PASS": tasks}, {"FAIL": tasks})


def test_the_example_runs_with_no_key(project, bubblewrap):
    ran = project.cli("run", ROOT / "examples/agents-md", "--json", "--repeats", 1, "--runs", "runs")
    assert [ran.trials(arm)["PASS"] for arm in ("plain", "tool", "tool-and-guide")] == [5, 5, 6]


def test_in_the_example_a_real_agent_learns_of_the_tool_only_from_the_guide(project, serve, agents):
    shutil.copytree(ROOT / "examples/agents-md", project.path, dirs_exist_ok=True)
    use = "python3 tools/affected.py shop/money.py > ANSWER.txt"
    server = serve(
        scripted(lambda prompt: [use if "tools/affected.py" in prompt else "echo shop/pricing.py > ANSWER.txt"])
    )
    with_target(project, real("codex", server))
    project.run(None, "--case", "affected-files", "--repeats", 1, env=agents)
    assert {row["arm"]: row["verdict"] for row in project.rows()} == {
        "plain": "FAIL",
        "tool": "FAIL",
        "tool-and-guide": "PASS",
    }


def test_the_suite_that_opens_the_page_on_agents(project, serve, agents):
    project.cli("init", "agent")
    project.write("suite.yaml", suites_in("agents.md")[0])
    fix = """sed -i 's/]", "-", title.lower())/]+", "-", title.lower()).strip("-")/' slug.py"""
    with_target(project, real("claude-code", serve(scripted([fix]))))
    assert project.run(env=agents).code == 0


def test_a_prompt_file_is_shown_to_help_under_a_sealed_plan(project, serve, agents):
    project.cli("init", "agent")
    solutions = {path.name: path.read_text() for path in project.path.glob("tasks/*/solution/*.py")}
    fix = "".join(f"[ -e {name} ] && cat > {name} <<'END'\n{code}END\n" for name, code in solutions.items())
    model = scripted(lambda prompt: [fix + "true" if "Reproduce a fault" in prompt else "ls"])
    with_target(project, real("claude-code", serve(model)), repeats=1)
    assert project.cli("plan", "--seal", env=agents).code == 0
    ran = project.cli("run", env=agents)
    assert ran.code == 0, ran.out
    assert "Confirmatory" in ran.out


@pytest.mark.parametrize("number", [1, 2])
def test_the_ways_to_grade_an_output(project, bubblewrap, number):
    suite = suites_in("agents.md")[number]
    assert project.run(suite).code == 0
    assert project.run(suite.replace("def add(a, b): return a + b", "raise SystemExit")).code == 1


def test_the_suite_on_the_page_on_sandboxes(project, bubblewrap):
    project.write("app/main.py", "")
    script = "git init -q && git add . && git -c user.name=t -c user.email=t@localhost commit -qm first"
    subprocess.run(script, shell=True, cwd=project.path, check=True)
    assert project.run(suites_in("sandboxes.md")[0]).code == 0
