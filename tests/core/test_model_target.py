"""The model client, on both protocols, against a scripted server."""

import base64

import pytest
from support.servers import model_reply

both = pytest.mark.parametrize("api", ["openai", "anthropic"])


def suite(server, api="openai", model=None, **more):
    target = {"model": {"name": "m", "api": api, "base_url": server.url, **(model or {})}}
    return {"cases": [{"id": "a", "input": "hi"}], "target": target, "checks": [{"contains": "Paris"}], **more}


@both
def test_tokens_come_from_the_reply_and_cost_from_prices(project, serve, api):
    server = serve(lambda request: model_reply(request, "Paris", model="m-2027"))
    settings = {"system": "Be brief.", "key_env": "KEY", "params": {"temperature": 0.5}}
    ran = project.run(
        suite(server, api, settings, prices={"m": {"input": 2, "output": 10}}), env={"KEY": "dummy-key-1"}
    )
    arm, (request,) = ran.json["arms"]["default"], server.requests
    assert (ran.code, arm["cost"], arm["versions"]) == (0, pytest.approx(0.0004), {"m-2027": 1})
    assert request.path == {"openai": "/v1/chat/completions", "anthropic": "/v1/messages"}[api]
    assert "dummy-key-1" in request.headers["authorization" if api == "openai" else "x-api-key"]
    assert request.json["temperature"] == 0.5
    assert request.json["messages"][-1] == {"role": "user", "content": "hi"}
    assert "Be brief." in request.body.decode()


def test_an_unknown_cost_is_unknown_and_a_listed_one_is_found(project, serve):
    server = serve(lambda request: model_reply(request, "Paris", tokens=(1000, 1000)))
    assert project.run(suite(server)).json["arms"]["default"]["cost"] is None
    assert "unknown" in project.cli("show").out
    assert project.run(suite(server, model={"name": "gpt-4o-mini"})).json["arms"]["default"]["cost"] == 0.00075


def test_the_makers_key_is_not_sent_to_another_server(project, serve):
    server = serve(lambda request: model_reply(request, "Paris"))
    assert project.run(suite(server), env={"OPENAI_API_KEY": "dummy-key-1"}).code == 0
    assert "authorization" not in server.requests[0].headers


def test_a_gateways_key_is_not_sent_to_the_maker(project):
    project.write("suite.yaml", {"cases": [{"input": "hi"}], "target": {"model": "m"}, "checks": [{"contains": "x"}]})
    assert project.cli("check", env={"OPENAI_API_KEY": "dummy-key-1"}).code == 0
    ran = project.cli("check", env={"OPENAI_API_KEY": "dummy-key-1", "OPENAI_BASE_URL": "http://127.0.0.1:1"})
    assert "OPENAI_BASE_URL is set" in ran.err


@both
def test_a_reply_cut_off_is_undecided_unless_the_limit_is_the_budget(project, serve, api):
    server = serve(lambda request: model_reply(request, "Paris", cut=True))
    assert project.run(suite(server, api)).trials() == {"INCONCLUSIVE": 1}
    assert "token limit" in project.rows()[0]["reason"]
    assert project.run(suite(server, api, budget={"tokens": 500})).trials() == {"FAIL": 1}
    assert server.requests[-1].json["max_tokens"] == 500


@both
def test_images_and_a_reply_schema_reach_the_api(project, serve, api):
    server = serve(lambda request: model_reply(request, "Paris"))
    project.write("map.png", b"\x89PNG picture")
    cases = [{"input": ["Which city?", {"image": "map.png"}]}]
    assert project.run(suite(server, api, {"schema": {"type": "string"}}, cases=cases)).code == 0
    sent, data = server.requests[0].json, base64.b64encode(b"\x89PNG picture").decode()
    image = sent["messages"][0]["content"][1]
    if api == "openai":
        assert image["image_url"]["url"] == f"data:image/png;base64,{data}"
        assert sent["response_format"]["json_schema"]["schema"] == {"type": "string"}
    else:
        assert image["source"] == {"type": "base64", "media_type": "image/png", "data": data}
        assert sent["output_config"]["format"] == {"type": "json_schema", "schema": {"type": "string"}}


@both
def test_a_canned_tool_result_goes_back_to_the_model(project, serve, api):
    def answer(request):
        if b"sunny" in request.body:
            return model_reply(request, "Paris is sunny")
        return model_reply(request, calls=[("weather", {"city": "Paris", "days": 1})])

    tools = [{"name": "weather", "parameters": {"type": "object"}, "result": "sunny"}]
    checks = [
        {"calls": {"name": "weather", "args": {"city": "Paris"}, "count": 1, "only": True}},
        {"not_calls": {"name": "weather", "args": {"city": "Paris"}, "match": "exact"}},
        {"not_calls": "delete"},
        {"contains": "sunny"},
    ]
    ran = project.run(suite(serve(answer), api, {"tools": tools}, checks=checks))
    assert ran.code == 0
    assert project.rows()[0]["tokens"]["total"] == 240


def test_malformed_arguments_fail(project, serve):
    server = serve(lambda request: model_reply(request, calls=[("weather", '{"city": ')]))
    assert project.run(suite(server, checks=[{"not_calls": "delete"}])).trials() == {"FAIL": 1}


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ((200, "<html>gateway</html>"), "ENV_ERROR"),
        ((200, {"choices": []}), "ENV_ERROR"),
        ((404, "no such model"), "NOT_CONFIGURED"),
        ((400, "maximum context length exceeded"), "FAIL"),
    ],
)
def test_whose_fault_an_error_is(project, serve, answer, verdict):
    assert project.run(suite(serve(lambda request: answer))).trials() == {verdict: 1}


def test_a_rejected_key_stops_the_run_at_once(project, serve):
    server = serve(lambda request: (401, "bad key dummy-key-1"))
    settings = suite(server, model={"key_env": "KEY"}, cases=[{"input": "hi"}] * 30, concurrency=2)
    ran = project.run(settings, env={"KEY": "dummy-key-1"})
    assert (ran.code, ran.trials()) == (3, {"NOT_CONFIGURED": 30})
    assert len(server.requests) <= 2
    assert "dummy-key-1" not in ran.out + str(project.rows())


def test_a_cost_cap_finishes_whole_cases_and_the_rest_can_be_resumed(project, serve):
    server = serve(lambda request: model_reply(request, "Paris", tokens=(1_000_000, 0)))
    settings = suite(server, cases=[{"input": f"q{number}"} for number in range(20)], repeats=2)
    assert "price of `m` is unknown" in project.run(settings, "--max-cost", 9).err
    ran = project.run(settings | {"prices": {"m": {"input": 1, "output": 1}}}, "--max-cost", 9)
    assert (ran.code, ran.json["arms"]["default"]["cases"], len(server.requests)) == (3, {"PASS": 4, "NO_RUN": 16}, 8)
    ran = project.cli("resume", "--json")
    assert (ran.code, ran.json["arms"]["default"]["cost"], len(server.requests)) == (0, 40, 40)


@pytest.mark.parametrize("forbidden", [["other", "delete"], {"name": "delete", "count": 2}])
def test_a_forbidden_call_fails_however_it_is_forbidden(project, serve, forbidden):
    server = serve(lambda request: model_reply(request, calls=[("delete", {})]))
    assert project.run(suite(server, checks=[{"not_calls": forbidden}])).code == 1


def test_a_filtered_reply_is_undecided_and_one_with_no_usage_stops_a_capped_run(project, serve):
    server = serve(lambda request: {"choices": [{"message": {"content": "Paris"}, "finish_reason": "content_filter"}]})
    settings = suite(server, cases=[{"input": "hi"}] * 5, prices={"m": {"input": 1, "output": 1}})
    assert project.run(settings, "--max-cost", 1).trials() == {"INCONCLUSIVE": 1, "NO_RUN": 4}


def test_forbidding_a_mistyped_tool_is_refused(project, serve):
    server = serve(lambda request: model_reply(request, calls=[("delete_all", {})]))
    ran = project.run(suite(server, model={"tools": [{"name": "delete_all"}]}, checks=[{"not_calls": "delete_al"}]))
    assert (ran.code, server.requests) == (2, [])
    assert "Did you mean `delete_all`?" in ran.err
