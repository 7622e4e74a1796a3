"""A service behind HTTP: whose fault an error is, and conversations with it."""

import socket
import threading
import time
from urllib.parse import parse_qs, urlsplit

import pytest


def suite(url, http=None, **more):
    target = {"http": {"url": url, **(http or {})}}
    return {"cases": [{"id": "a", "input": "hi"}], "target": target, "checks": [{"not_contains": "sorry"}], **more}


@pytest.mark.parametrize(
    ("status", "verdict", "requests"),
    [(200, "PASS", 1), (404, "FAIL", 1), (500, "FAIL", 1), *((code, "ENV_ERROR", 3) for code in (429, 502, 503, 504))],
)
def test_whose_fault_a_status_is(project, serve, status, verdict, requests):
    server = serve(lambda request: (status, "body"))
    assert project.run(suite(server.url)).trials() == {verdict: 1}
    assert len(server.requests) == len(project.rows()[0]["attempts"]) == requests
    assert project.run(suite(server.url, checks=[{"equals": status, "of": "status"}])).trials() == {"PASS": 1}


def test_a_refused_connection_is_the_environments_fault(project):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert project.run(suite(f"http://127.0.0.1:{unused.getsockname()[1]}")).trials() == {"ENV_ERROR": 1}


def test_latency_counts_only_the_attempt_that_answered(project, serve):
    server = serve(lambda request: (time.sleep(0.2), (503, ""))[1] if len(server.requests) == 1 else "fine")
    assert project.run(suite(server.url)).code == 0
    (row,) = project.rows()
    assert row["attempts"][0]["seconds"] >= 0.2
    assert row["seconds"] == row["attempts"][1]["seconds"]


def test_a_rate_limit_holds_back_the_whole_run(project, serve):
    times = []

    def answer(request):
        times.append(time.monotonic())
        return (429, "", {"Retry-After": "0.3"}) if len(times) == 1 else (time.sleep(0.05), "fine")[1]

    ran = project.run(suite(serve(answer).url, cases=[{"input": "hi"}] * 6, concurrency=2, budget={"seconds": 5}))
    assert ran.code == 0
    assert sum(moment - times[0] < 0.3 for moment in times) <= 2


def test_a_rate_limit_beyond_the_time_out_is_not_waited_for(project, serve):
    server = serve(lambda request: (429, "", {"Retry-After": 3600}))
    ran = project.run(suite(server.url, cases=[{"input": "hi"}] * 5, concurrency=1, timeout=2))
    assert (ran.trials(), len(server.requests)) == ({"ENV_ERROR": 5}, 1)


def test_concurrency_is_bounded_and_used(project, serve):
    together, inside, most = threading.Barrier(4, timeout=20), [], []

    def answer(request):
        inside.append(1)
        most.append(len(inside))
        together.wait()
        inside.pop()
        return "fine"

    assert project.run(suite(serve(answer).url, cases=[{"input": "hi"}] * 12, concurrency=4)).code == 0
    assert max(most) == 4


def test_case_data_stays_text_and_never_picks_the_host(project, serve):
    server = serve(lambda request: "fine")
    nasty = 'a/../b?c=d&e#f "g" 你'
    cases = [{"vars": {"q": nasty, "host": "localhost"}}]
    assert project.run(suite(server.url + "/x/{{ q }}?q={{ q }}", {"json": {"q": "{{ q }}"}}, cases=cases)).code == 0
    sent = urlsplit(server.requests[0].path)
    assert (sent.path.count("/"), parse_qs(sent.query), server.requests[0].json) == (2, {"q": [nasty]}, {"q": nasty})
    assert "host cannot come from" in project.run(suite("http://{{ host }}/", cases=cases)).err
    assert (
        "line break"
        in project.run(suite(server.url, {"headers": {"X": "{{ q }}"}}, cases=[{"vars": {"q": "a\nb"}}])).err
    )


def test_a_redirect_is_followed_only_within_the_origin(project, serve):
    other = serve(lambda request: "fine")
    routes = {"/near": (307, "", {"Location": "/end"}), "/far": (307, "", {"Location": other.url}), "/end": "fine"}
    server = serve(lambda request: routes[request.path])
    assert project.run(suite(server.url + "/near")).trials() == {"PASS": 1}
    assert project.run(suite(server.url + "/far")).trials() == {"FAIL": 1}
    assert not other.requests


@pytest.mark.parametrize("body", [{"reply": ""}, {"other": "text"}])
def test_an_empty_reply_in_a_full_body_is_blank(project, serve, body):
    assert project.run(suite(serve(lambda request: body).url, {"output": "reply"})).trials() == {"INCONCLUSIVE": 1}


def test_a_streamed_reply_is_joined(project, serve):
    events = ': hello\r\n\r\ndata: {"d": "Pa"}\r\n\r\ndata: {"usage": 1}\n\n'
    events += 'event: x\ndata: {"d": "ris "}\n\ndata: [DONE]\n\n'
    project.run(suite(serve(lambda request: events).url, {"stream": "sse", "output": "d"}))
    assert project.rows()[0]["output"] == "Paris "
    broken = events + "event: error\ndata: overloaded\n\n"
    assert project.run(suite(serve(lambda request: broken).url, {"stream": "sse", "output": "d"})).code == 1


def test_turns_see_the_history_the_previous_reply_and_their_own_id(project, serve):
    server = serve(lambda request: {"reply": request.json["say"].upper(), "ticket": 7})
    body = {"say": "{{ input }}", "history": "{{ history }}", "id": "{{ trial.id }}"}
    turns = [
        {"input": "one", "checks": [{"equals": "ONE"}]},
        {"input": "{{ previous }} and {{ previous.body.ticket }}", "checks": [{"contains": "{{ previous }} AND 7"}]},
    ]
    ran = project.run(
        suite(server.url, {"json": body, "output": "reply"}, cases=[{"turns": turns}], repeats=2, concurrency=1)
    )
    assert ran.code == 0
    sent = [request.json for request in server.requests]
    assert sent[1]["history"] == [{"role": "user", "content": "one"}, {"role": "assistant", "content": "ONE"}]
    assert sent[0]["id"] == sent[1]["id"] != sent[2]["id"] == sent[3]["id"]


@pytest.mark.parametrize(("first", "verdict"), [("sorry", "FAIL"), ("", "INCONCLUSIVE"), ("hello", "PASS")])
def test_an_early_turn_counts_as_much_as_the_last(project, serve, first, verdict):
    server = serve(lambda request: first if request.body == b"one" else "fine")
    assert project.run(suite(server.url, cases=[{"turns": ["one", "two"]}])).trials() == {verdict: 1}
    assert project.cli("regrade", "--json").trials() == {verdict: 1}


@pytest.mark.parametrize(
    ("first", "check"), [((500, "oops"), {"equals": 200, "of": "status"}), ("a refund", {"not_contains": "refund"})]
)
def test_a_cases_own_checks_excuse_no_earlier_turn(project, serve, first, check):
    server = serve(lambda request: first if request.body == b"one" else "fine")
    assert project.run(suite(server.url, cases=[{"turns": ["one", "two"], "checks": [check]}])).code == 1


@pytest.mark.parametrize(
    ("answer", "http"),
    [
        ((200, "退款".encode("gbk"), {"Content-Type": "text/plain; charset=gbk"}), {}),
        ('\ufeff{"t": "退款"}', {"output": "t"}),
        ('data: {"t": "Sure, "}\n\ndata: {"error": {"message": "boom"}}\n\n', {"stream": "sse", "output": "t"}),
        ((302, "", {"Location": "/login"}), {}),
    ],
)
def test_a_reply_is_never_passed_for_having_been_misread(project, serve, answer, http):
    server = serve(lambda request: "a login page" if request.path == "/login" else answer)
    assert project.run(suite(server.url, http, checks=[{"not_contains": "退款"}])).code == 1
    assert "malformed" not in project.rows()[0]["reason"]


def test_a_regrade_sees_an_error_that_a_turn_no_longer_asks_about(project, serve):
    server = serve(lambda request: (500, "oops") if request.body == b"one" else "fine")
    excused = {"input": "one", "checks": [{"equals": 500, "of": "status"}]}
    assert project.run(suite(server.url, cases=[{"id": "a", "turns": [excused, "two"]}])).code == 0
    project.write("suite.yaml", suite(server.url, cases=[{"id": "a", "turns": ["one", "two"]}]))
    assert project.cli("regrade", "--json").trials() == {"FAIL": 1}


def test_a_conversations_tag_may_stand_in_any_row_but_rows_may_not_disagree(project, serve):
    project.write(
        "a.csv", "talk,input,level,on\na,hi,,y\na,sorry,P0,y\nb,hi,P0,y\nc,hi,P0,y\nc,hi,P1,y\nd,hi,,y\nd,hi,,n\n"
    )
    source = {"from": "a.csv", "group_by": "talk", "tags": {"level": "{{ level }}"}, "where": "on == 'y'"}
    ran = project.run(suite(serve(lambda request: request.body).url, cases=[source], gate={"tags": {"level=P0": 1}}))
    assert (ran.code, [case["place"] for case in ran.json["rejected"]]) == (1, ["a.csv:5", "a.csv:7"])
