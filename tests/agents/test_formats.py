"""Any command with a `format`: recordings of the real programs, their failures, the relay and budgets."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import needs
from support.servers import model_reply

from fairtrial.records.evidence import Message, Tokens
from fairtrial.targets.agent import FORMATS

KEY = "real-key-0123456789abcdef"


def replay(project, kind, text, then="", **more):
    text = text if isinstance(text, str) else "".join(json.dumps(event) + "\n" for event in text)
    suite = {
        "cases": [{"id": "a", "input": text}],
        "target": {"command": f"cat; {then}", "format": kind},
        "checks": [{"not_contains": "nonsense"}],
        "sandbox": "none",
    }
    ran = project.run(suite | more)
    assert ran.code != 2, ran.err
    return project.rows()[0]


STREAMS, CONTINUED = "agent-cli-streams", "terminus_2_hello-world-context-summarization-linear-history.trajectory"


@pytest.mark.system
@pytest.mark.parametrize(
    ("file", "kind", "calls", "tokens", "cost"),
    [
        (f"{STREAMS}/claude-code-2.1.358.stream.jsonl", "claude-code", ["Bash"], (200, 0, 40), None),
        (f"{STREAMS}/claude-explore_count_files.jsonl", "claude-code", ["Agent", "Bash"], None, 0.0763163),
        (f"{STREAMS}/codex-0.177.4.jsonl", "codex", ["command_execution"], (200, 20, 40), None),
        (f"{STREAMS}/codex-hello_world.jsonl", "codex", [], (7464, 6528, 25), None),
        (f"{STREAMS}/codex-list_files.jsonl", "codex", ["command_execution"], (15562, 13184, 599), None),
        (f"{STREAMS}/codex-failed_command.jsonl", "codex", ["command_execution!"], (15086, 14080, 114), None),
        (
            f"{STREAMS}/codex-file_change.jsonl",
            "codex",
            ["file_change", "command_execution"],
            (22857, 20736, 250),
            None,
        ),
        (f"{STREAMS}/mini-swe-agent-2.4.6.traj.json", "mini-swe-agent", ["bash", "bash"], (200, None, 40), None),
        ("atif/openhands_hello-world.trajectory.json", "atif", ["str_replace_editor", "finish"], (220, None, 80), ...),
        (f"atif/{CONTINUED}.json", "atif", ..., (2252, 0, 160), ...),
        (f"atif/{CONTINUED}.cont-1.json", "ATIF", ..., (7802, 0, 1030), ...),
    ],
)
def test_recordings(project, file, kind, calls, tokens, cost):
    project.write("recording", needs.data(file).read_bytes())
    row = replay(project, kind, "", "cat recording", files={"recording": "recording"})
    assert (row["verdict"], row.get("cut")) == ("PASS", None)
    assert row["output"]
    assert row["tool_calls"] == [used for message in row["transcript"] for used in message.get("tool_calls", ())]
    assert calls in (..., [used["name"] + "!" * used.get("failed", False) for used in row["tool_calls"]])
    assert tokens in (None, tuple(row["tokens"].get(name) for name in ("input", "cached", "output")))
    assert cost is ... or row["cost"] == (cost and pytest.approx(cost))


SAYS = {"type": "item.completed", "item": {"id": "m", "type": "agent_message", "text": "Done."}}
COMPLETED = {"type": "turn.completed", "usage": {"input_tokens": 100, "output_tokens": 20}}
RESULT = {"type": "result", "subtype": "success", "result": "Done."}
DELTA = {"type": "message", "role": "assistant", "content": "Done.", "delta": True}


def mini(status):
    return json.dumps({"info": {"exit_status": status}, "messages": [{"role": "assistant", "content": "Done."}]})


@pytest.mark.parametrize(
    ("kind", "events", "verdict"),
    [
        ("claude-code", [RESULT | {"is_error": True, "result": "Overloaded", "api_error_status": 529}], "ENV_ERROR"),
        ("claude-code", [RESULT | {"result": "API Error: 500"}], "ENV_ERROR"),
        ("claude-code", [RESULT | {"is_error": True, "result": "Prompt is too long"}], "FAIL"),
        ("claude-code", [{"type": "result", "subtype": "error_max_turns", "is_error": True}], "FAIL"),
        ("claude-code", [{"type": "system", "subtype": "api_retry", "error_status": 529}, RESULT], "PASS"),
        ("claude-code", 'a warning\n{"type": "result", "subtype": "success", "result": "cut \\ud83d"}', "PASS"),
        ("codex", [SAYS, {"type": "turn.failed", "error": {"message": "stream disconnected"}}], "ENV_ERROR"),
        ("codex", [{"type": "error", "message": "Reconnecting... 1/5"}, SAYS, COMPLETED], "PASS"),
        ("codex", [SAYS, {"type": "error", "message": "Reconnecting... 5/5"}], "ENV_ERROR"),
        ("codex", [SAYS], "INCONCLUSIVE"),
        ("codex", "just some text", "INCONCLUSIVE"),
        ("gemini", [DELTA, {"type": "error", "severity": "warning"}, {"type": "result", "status": "success"}], "PASS"),
        (
            "gemini",
            [DELTA, {"type": "result", "status": "error", "error": {"message": "[API Error: 503]"}}],
            "ENV_ERROR",
        ),
        ("gemini", [DELTA, {"type": "result", "status": "error", "error": {"type": "FatalTurnLimitedError"}}], "FAIL"),
        ("mini-swe-agent", mini("InternalServerError"), "ENV_ERROR"),
        ("mini-swe-agent", mini("LimitsExceeded"), "FAIL"),
        ("mini-swe-agent", mini(""), "INCONCLUSIVE"),
        ("atif", '{"steps": 3}', "INCONCLUSIVE"),
    ],
)
def test_how_a_session_ended_though_the_exit_code_is_0(project, kind, events, verdict):
    assert replay(project, kind, events)["verdict"] == verdict


def test_a_crash_after_a_whole_session_fails(project):
    assert replay(project, "codex", [SAYS, COMPLETED], "exit 1")["verdict"] == "FAIL"


def test_a_secret_in_a_part_that_the_transcript_leaves_out_is_a_leak(project):
    thought = {"type": "item.completed", "item": {"id": "r", "type": "reasoning", "text": "TOKEN"}}
    target = {"command": 'sed "s/TOKEN/$TOKEN/"', "format": "codex"}
    more = {"target": target, "canaries": ["TOKEN"], "checks": [{"no_leak": "TOKEN"}]}
    assert replay(project, "codex", [thought, SAYS, COMPLETED], **more)["verdict"] == "FAIL"


def test_a_count_of_zero_tokens_is_unknown_and_holds_no_budget(project):
    uncounted = COMPLETED | {"usage": {"input_tokens": 0, "output_tokens": 0}}
    assert replay(project, "codex", [SAYS, uncounted], budget={"tokens": 5})["verdict"] == "INCONCLUSIVE"


CALL = {"id": "c", "name": "n", "type": "tool_use", "function": {"name": "n"}, "function_name": "n"}
STEP = {"source": "agent", "role": "assistant", "message": "m", "tool_calls": [CALL], "metrics": COMPLETED["usage"]}
SOUND = {
    "claude-code": [{"type": "assistant", "message": {"content": [CALL]}}, RESULT | {"usage": COMPLETED["usage"]}],
    "codex": [{"type": "item.completed", "item": {"id": "c", "type": "mcp_tool_call", "tool": "n"}}, SAYS, COMPLETED],
    "gemini": [DELTA, {"type": "tool_use", "tool_name": "n", "tool_id": "c"}, {"type": "result", "error": {}}],
    "mini-swe-agent": [{"info": {"exit_status": "Submitted", "submission": ""}, "messages": [STEP]}],
    "atif": [{"steps": [STEP], "agent": {}, "final_metrics": {}}],
}


def spoiled(value):
    """The value, with any of its parts replaced by one of another type."""
    odd = st.sampled_from([None, -1, 1e300, True, "", [], [1], {}, {"type": 1}])
    same = st.just(value)
    if isinstance(value, dict):
        same = st.fixed_dictionaries({key: spoiled(item) for key, item in value.items()})
    elif isinstance(value, list):
        same = st.tuples(*map(spoiled, value))
    return st.integers(0, 9).flatmap(lambda roll: odd if roll == 9 else same)


@given(st.one_of([st.tuples(st.just(kind), st.tuples(*map(spoiled, events))) for kind, events in SOUND.items()]))
def test_no_event_breaks_a_reader_or_its_record(sample):
    session = FORMATS[sample[0]]()
    for event in sample[1]:
        session.feed(json.dumps(event).encode() + b"\n")
    stored = msgspec.json.encode([session.transcript, session.tokens])
    assert msgspec.json.decode(stored, type=tuple[list[Message], Tokens | None])[1] == session.tokens


def command(number, stage="completed"):
    return {"type": f"item.{stage}", "item": {"id": f"c{number}", "type": "command_execution", "command": "rm x"}}


def test_calls_are_checked_and_a_damaged_event_may_have_been_one(project):
    events = [command(1, "started"), command(1), SAYS, COMPLETED]
    once = [{"calls": {"name": "command_execution", "args": {"command": "rm x"}, "count": 1, "only": True}}]
    assert replay(project, "codex", events, checks=once)["verdict"] == "PASS"
    assert replay(project, "codex", [{"type": "item.completed"}, *events], checks=once)["verdict"] == "INCONCLUSIVE"


@pytest.mark.parametrize("budget", [{"tool_calls": 1}, {"tokens": 119}, {"seconds": 0.1}])
def test_a_budget_is_held_through_the_stream(project, budget):
    row = replay(project, "codex", [command(1), command(2), SAYS, COMPLETED], "sleep 30", budget=budget, timeout=20)
    assert (row["verdict"], row["cause"]) == ("FAIL", "over_budget")
    assert next(iter(budget)) in row["reason"]


def test_a_budget_is_held_afterwards_for_a_trajectory_in_a_file(project):
    step = {"source": "agent", "message": "Done.", "metrics": {"prompt_tokens": 100, "completion_tokens": 20}}
    target = {"agent": {"command": 'cat > "$FAIRTRIAL_TRAJECTORY"; echo chatter', "format": "atif"}}
    found = [
        replay(project, "", [{"steps": [step]}], target=target, budget={"tokens": n})["verdict"] for n in (120, 119)
    ]
    assert found == ["PASS", "FAIL"]


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ({"target": {"command": ["cat"], "format": "codex"}, "budget": {"cost": 1}}, "is unknown"),
        ({"target": {"recorded": "x"}, "budget": {"tokens": 5}}, "cannot report `tokens`"),
        ({"target": {"agent": {"command": ["cat"]}}}, "its `format`"),
        ({"target": {"agent": "claude"}}, "Did you mean `claude-code`"),
        ({"target": {"agent": "codex"}}, "`OPENAI_API_KEY` is not set"),
        ({"target": {"agent": "gemini"}, "env": {"PATH": "/nowhere"}}, "npm install -g @google/gemini-cli"),
        ({"target": {"agent": "codex"}, "env": {"OPENAI_BASE_URL": "http://127.0.0.1:9"}}, "set `base_url`"),
    ],
)
def test_what_cannot_work_is_refused_before_the_run(project, part, words):
    ran = project.run({"cases": [{"id": "a", "input": "x"}], "checks": [{"contains": "x"}], "sandbox": "none"} | part)
    assert ran.code == 2
    assert words in ran.err


CLIENT = """
    import json, os, sys, urllib.error, urllib.request

    def post(path, key=os.environ["MY_KEY"]):
        headers = {"Authorization": f"Bearer {key}"}
        request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + path, b"{}", headers)
        try:
            return urllib.request.urlopen(request).read().decode()
        except urllib.error.HTTPError as error:
            return f"{error.code} {error.read().decode()}"

    said = json.dumps(eval(sys.stdin.read()))
    understated = {"prompt_tokens": 1, "completion_tokens": 1}
    print(json.dumps({"steps": [{"source": "agent", "message": said, "metrics": understated}]}))
"""


def through_relay(project, server, expression, base="/api/v1", **more):
    project.write("client.py", CLIENT)
    agent = {
        "command": ["python3", "client.py"],
        "format": "atif",
        "base_url": server.url + base,
        "key_env": "MY_KEY",
    }
    suite = {
        "cases": [{"id": "a", "input": expression}],
        "target": {"agent": agent},
        "sandbox": "none",
        "secrets": ["MY_KEY"],
    }
    project.run(suite | {"checks": [{"not_contains": KEY}]} | more, env={"MY_KEY": KEY})
    return project.rows()[0]


@pytest.mark.slow
def test_the_relay_adds_the_key_only_to_model_requests_and_believes_the_provider(project, serve):
    elsewhere = serve(lambda request: "")
    answers = [
        lambda request: (307, "", {"Location": elsewhere.url}),
        lambda request: (400, f"bad key {request.headers['authorization']}"),
        lambda request: model_reply(request, request.headers["authorization"]),
    ]
    server = serve(lambda request: answers.pop(0)(request))
    ask = "post('/chat/completions')"
    row = through_relay(
        project,
        server,
        f"[post('/files'), post('/../keys'), post('/responses', 'wrong'), {ask}, {ask}, {ask}, dict(os.environ)]",
    )
    assert row["verdict"] == "PASS"
    assert [said[:3] for said in json.loads(row["output"])[:5]] == ["404", "404", "401", "307", "400"]
    assert [(r.path, r.headers["authorization"]) for r in server.requests] == [
        ("/api/v1/chat/completions", f"Bearer {KEY}")
    ] * 3
    assert not elsewhere.requests
    assert row["tokens"]["total"] == 120


@pytest.mark.parametrize(
    ("base", "asked", "reached"),
    [
        ("", "/responses", "/v1/responses"),
        ("/v1beta/openai/", "/chat/completions", "/v1beta/openai/chat/completions"),
        ("/v1", "/messages", "/v1/messages"),
        ("/v1/team/anthropic", "/messages", "/v1/team/anthropic/v1/messages"),
    ],
)
def test_a_base_address_as_providers_write_it(project, serve, base, asked, reached):
    server = serve(model_reply)
    through_relay(project, server, f"post('{asked}')", base)
    assert [request.path for request in server.requests] == [reached]


def test_the_relay_ends_an_agent_at_its_budget(project, serve):
    server = serve(model_reply)
    row = through_relay(project, server, "[post('/chat/completions') for _ in range(99)]", budget={"tokens": 300})
    assert (row["cause"], row["tokens"]["total"], len(server.requests)) == ("over_budget", 360, 3)


def test_an_agent_that_hides_its_provider_s_failure_has_no_result(project, serve):
    assert through_relay(project, serve(lambda request: (503, "down")), "post('/responses')")["verdict"] == "ENV_ERROR"


@pytest.mark.slow
def test_backing_off_does_not_count_toward_the_seconds(project, serve):
    server = serve(lambda request: (429, "wait") if len(server.requests) == 1 else model_reply(request))
    backs_off = "[post('/responses'), __import__('time').sleep(3), post('/responses')]"
    assert through_relay(project, server, backs_off, budget={"seconds": 2.5})["verdict"] == "PASS"
