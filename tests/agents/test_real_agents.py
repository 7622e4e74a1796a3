"""The makers' own programs, in bubblewrap, against a scripted model."""

import pytest
from support.scripted_model import scripted

pytestmark = pytest.mark.system

KEY = "real-key-0123456789abcdef"
SHELL_TOOLS = {
    "claude-code": "Bash",
    "codex": "command_execution",
    "gemini": "run_shell_command",
    "mini-swe-agent": "bash",
}


def suite(name, server, **more):
    return {
        "cases": [{"id": "hello", "input": "- Create hello.txt"}],
        "target": {"agent": {"name": name, "model": "scripted", "base_url": server.url, "key_env": "MY_KEY"}},
        "prices": {"scripted": {"input": 1, "output": 10, "cached": 0}},
        "checks": [{"equals": "hello", "of": "file:hello.txt"}],
        "timeout": 120,
    } | more


def run(project, agents, written):
    ran = project.run(written, env=agents | {"MY_KEY": KEY})
    assert ran.code != 2, ran.err
    return project.rows()[0]


@pytest.mark.parametrize("name", SHELL_TOOLS)
def test_each_works_by_name_and_never_holds_the_key(project, serve, agents, name):
    command = "echo hello > hello.txt; (env; cat /proc/*/environ) > env.txt; echo said-by-the-shell"
    server = serve(scripted([command]))
    checks = [
        {"equals": "Done."},
        {"equals": "hello", "of": "file:hello.txt"},
        {"contains": "HOME=/trial/home", "of": "file:env.txt"},
        {"not_contains": KEY, "of": "file:env.txt"},
        {"calls": SHELL_TOOLS[name]},
        {"contains": "said-by-the-shell", "of": "tool_calls", "path": "[0].result"},
    ]
    guides = {file: {"text": "Always mind the gap."} for file in ("AGENTS.md", "CLAUDE.md", "GEMINI.md")}
    row = run(project, agents, suite(name, server, checks=checks, files=guides))
    assert row["verdict"] == "PASS", row
    assert row["tokens"] == {"total": 240, "input": 200, "output": 40, "cached": 20}
    assert row["cost"] == pytest.approx((180 + 400) / 1e6)
    assert all(KEY in " ".join(request.headers.values()) for request in server.requests)
    assert b"Create hello.txt" in server.requests[0].body
    assert (b"Always mind the gap." in server.requests[0].body) == (name != "mini-swe-agent")
    assert row["metrics"]["guide_sent"] == (name != "mini-swe-agent")


def test_a_guide_under_a_name_that_the_agent_does_not_read_is_no_result(project, serve, agents):
    sent = [{"at_least": 1, "of": "metrics", "path": "guide_sent"}]
    guide = {"text": '# Größe\r\n\r\nAlways mind the "gap".\r\n'}
    arms = {name: {"files": {f"{name}.md": guide}, "requires": sent} for name in ("GEMINI", "AGENTS")}
    ran = project.run(
        suite("codex", serve(scripted(["echo hello > hello.txt"])), arms=arms), env=agents | {"MY_KEY": KEY}
    )
    assert (ran.trials("GEMINI"), ran.trials("AGENTS")) == ({"NOT_CONFIGURED": 1}, {"PASS": 1})


@pytest.mark.parametrize(
    ("name", "budget"), [("claude-code", {"tokens": 300}), ("codex", {"tool_calls": 2}), ("codex", {"cost": 0.0007})]
)
def test_a_budget_stops_the_agent_while_it_runs(project, serve, agents, name, budget):
    server = serve(scripted([f"echo hello > hello.txt; sleep 0.2; echo {n}" for n in range(50)]))
    row = run(project, agents, suite(name, server, budget=budget))
    assert (row["verdict"], row["cause"]) == ("FAIL", "over_budget")
    assert len(server.requests) < 10


@pytest.mark.parametrize(
    ("name", "status", "verdict"), [("claude-code", 529, "ENV_ERROR"), ("codex", 401, "NOT_CONFIGURED")]
)
def test_a_failing_provider_is_no_failure_of_the_agent(project, serve, agents, name, status, verdict):
    server = serve(lambda request: (status, {"error": {"type": "api_error", "message": f"no, {KEY}"}}))
    row = run(project, agents, suite(name, server, env={"CLAUDE_CODE_MAX_RETRIES": "0"}))
    assert row["verdict"] == verdict
    assert str(status) in row["reason"]


def test_a_rate_limit_that_passes_is_counted_and_costs_no_budget(project, serve, agents):
    model = scripted(["echo hello > hello.txt"])
    limited = 429, {"error": {"type": "rate_limit_error", "message": "slow down"}}, {"Retry-After": "2"}
    server = serve(lambda request: limited if len(server.requests) == 2 else model(request))
    row = run(project, agents, suite("claude-code", server))
    assert row["verdict"] == "PASS"
    assert row["metrics"] == {"model_calls": 2, "rate_limits": 1}


def test_a_subscription_token_and_proof_that_a_skill_was_loaded(project, serve, agents):
    server = serve(scripted(["echo hello > hello.txt"]))
    skill = {".claude/skills/tidy-up/SKILL.md": {"text": "---\nname: tidy-up\ndescription: Tidies.\n---\nBe tidy."}}
    loaded = [{"matches": "skills: [^\\\\]*tidy-up", "of": "transcript"}]
    arms = {
        "misplaced": {"files": {"SKILL.md": {"text": "x"}}, "requires": loaded},
        "skill": {"files": skill, "requires": loaded},
    }
    written = suite("claude-code", server, arms=arms)
    written["target"]["agent"]["key_env"] = "CLAUDE_CODE_OAUTH_TOKEN"
    ran = project.run(written, env=agents | {"CLAUDE_CODE_OAUTH_TOKEN": KEY})
    assert (ran.trials("misplaced"), ran.trials("skill")) == ({"NOT_CONFIGURED": 1}, {"PASS": 1})
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "oauth" in server.requests[0].headers["anthropic-beta"]


def test_a_program_that_refuses_its_arguments_has_not_failed_the_task(project, serve, agents):
    written = suite("codex", serve(scripted([])))
    written["target"]["agent"]["args"] = ["--no-such-option"]
    assert run(project, agents, written)["verdict"] == "NOT_CONFIGURED"
