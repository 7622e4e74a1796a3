"""The starting suites, run as docs/recipes.md says."""

import re
import subprocess
import sys

import pytest
from support.project import ROOT
from support.servers import model_reply

KEY = {"OPENAI_API_KEY": "dummy-key-1"}
RECIPES = ("http", "prompts", "rag", "tools", "python", "cli")


@pytest.mark.parametrize("kind", RECIPES)
def test_the_docs_show_the_suite_that_init_writes(project, kind):
    assert project.cli("init", kind).code == 0
    suite = re.sub(r"\A(#.*\n)+", "", (project.path / "suite.yaml").read_text())
    assert f"```yaml\n{suite}```" in (ROOT / "docs/recipes.md").read_text()


@pytest.mark.parametrize("kind", ["basic", "rag", "python", "cli"])
def test_a_starting_suite_is_valid_and_green_and_never_overwritten(project, kind):
    project.cli("init", kind)
    assert [project.cli(*command).code for command in (["check"], ["run"], ["init", kind])] == [0, 0, 2]


def test_a_support_bot_from_a_spreadsheet(project):
    project.cli("init", "http")
    with subprocess.Popen(
        [sys.executable, "bot.py", "0"], cwd=project.path, stdout=subprocess.PIPE, text=True, env={}
    ) as bot:
        try:
            ran = project.run(
                None, "--var", f"url={bot.stdout.readline().strip()}", env={"BOT_TOKEN": "a-made-up-token"}
            )
        finally:
            bot.kill()
    assert (ran.code, ran.trials()) == (0, {"PASS": 3, "FAIL": 1})
    assert {check["name"]: check["cases"] for check in ran.json["checks"]} == {"must say": 4, "must not say": 2}


def test_three_models_by_two_prompts_without_paying_twice(project, serve):
    server = serve(lambda request: model_reply(request, "Billing"))
    project.cli("init", "prompts")
    args = ("--var", f"url={server.url}", "--max-cost", 1)
    ran = project.run(None, *args, env=KEY)
    assert (ran.json["outcome"], len(server.requests)) == ("measured", 36)
    assert list(ran.json["arms"])[:3] == ["nano+terse", "nano+guided", "mini+terse"]
    assert ran.json["arms"]["nano+terse"]["cost"] < ran.json["arms"]["full+terse"]["cost"]
    project.write("prompts/terse.txt", "One word.")
    project.run(None, *args, "--reuse", "latest", env=KEY)
    assert {request.json["messages"][0]["content"] for request in server.requests[36:]} == {"One word."}
    assert len(server.requests) == 54


def test_a_tool_calling_model(project, serve):
    def answer(request):
        last = request.json["messages"][-1]
        asks = last["role"] == "user" and "weather" in last["content"]
        return (
            model_reply(request, calls=[("get_weather", {"city": "Paris"})])
            if asks
            else model_reply(request, last["content"].removeprefix("Say "))
        )

    project.cli("init", "tools")
    assert project.run(None, "--var", f"url={serve(answer).url}", env=KEY).trials() == {"PASS": 2}


def test_accept_rewrites_golden_files_and_is_never_green(project):
    project.cli("init", "cli")
    project.write("golden/plain.txt", "stale\n")
    (project.path / "golden/top-two.txt").unlink()
    assert project.cli("run").code == 1
    ran = project.cli("run", "--accept")
    assert ran.code != 0
    assert "-stale\n+3 the" in ran.out
    assert [project.cli("run").code, project.cli("run", "--accept").code] == [0, 3]
    project.write("count_words.py", "print('half'); raise SystemExit(1)")
    assert "left as it is" in project.cli("run", "--accept").out
    assert (project.path / "golden/top-two.txt").read_text() == "3 the\n2 and\n"


@pytest.mark.slow
def test_the_quickstart_ends_in_a_decided_comparison(project):
    ran = project.cli("run", ROOT / "examples/quickstart", "--runs", "runs")
    sentence = next(line for line in ran.out.splitlines() if line.startswith("new is better than old"))
    assert ran.code == 0
    assert sentence in (ROOT / "README.md").read_text()
