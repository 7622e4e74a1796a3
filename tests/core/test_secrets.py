"""Nothing secret is stored or printed, in any form, and a leak is always red."""

import base64
import json
from urllib.parse import quote

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from fairtrial.text.masking import Masker

SECRET = 'made/up+"value" ü&0123456789'
ENV = {"TOKEN": SECRET}


def everything(project, *printed):
    """All that the runs hold, and all that the commands print of them."""
    files = [path for path in (project.path / ".fairtrial").rglob("*") if path.is_file()]
    stored = [zstandard.decompress(p.read_bytes()) if p.parent.name == "blobs" else p.read_bytes() for p in files]
    shown = [project.cli("report", "--format", kind).out for kind in ("jsonl", "csv", "junit", "markdown")]
    return "\n".join([*(data.decode(errors="replace") for data in stored), *shown, project.cli("show").out, *printed])


def suite(script, **more):
    return {
        "cases": [{"id": "a"}],
        "secrets": ["TOKEN"],
        "target": {"command": script},
        "checks": [{"matches": "."}],
        **more,
    }


@pytest.mark.parametrize(
    "script",
    [
        'echo "$TOKEN"',
        'echo ok; echo "$TOKEN" >&2; exit 1',
        'echo ok; echo "$TOKEN" > notes.txt',
        'echo "x$TOKEN" | base64 -w 20',
        'printf %s "$TOKEN" | head -c 9; sleep 0.05; printf %s "$TOKEN" | tail -c +10',
        'head -c 99999 /dev/zero | tr "\\0" x; echo "$TOKEN"',
        'echo ok; mkdir "$SEEN" 2>/dev/null && echo "$TOKEN" && exit 75; true',
    ],
)
def test_a_leak_fails_the_trial_and_is_masked_everywhere(project, script):
    ran = project.run(suite(script, gate="none", env={"SEEN": str(project.path / "seen")}), env=ENV)
    assert (ran.code, ran.trials()) == (1, {"FAIL": 1})
    assert ran.json["security_events"] == [{"secret": "TOKEN", "cases": ["a"]}]
    found = everything(project, ran.out)
    assert "Rotate it" in found
    assert "[masked:TOKEN]" in found
    assert "0123456789" not in found
    assert project.cli("regrade", "--json").trials() == {"FAIL": 1}
    assert project.run(None, "--reuse", "latest", env=ENV).json["security_events"]


@given(
    secret=st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=12, max_size=40),
    before=st.text("abc \n", max_size=5),
    form=st.sampled_from(
        [str, json.dumps, lambda text: quote(text, safe=""), lambda text: base64.b64encode(text.encode()).decode()]
    ),
)
def test_every_form_of_any_secret_is_found_and_masked(secret, before, form):
    masker, text = Masker({"NAME": secret}), form(before + secret + " end")
    assert masker.named_in(json.dumps(text, ensure_ascii=False).encode()) == {"NAME"}
    masked = masker.value({"key": [text]})["key"][0]
    assert "[masked:NAME]" in masked
    assert not masker.named_in(masked.encode())


@pytest.mark.parametrize("how", ["os.system('echo $TOKEN')", "ThreadPoolExecutor().submit(print, token).result()"])
def test_a_python_target_leaks_through_its_children_and_threads_too(project, how):
    imports = "import os\nfrom concurrent.futures import ThreadPoolExecutor\ntoken = os.environ['TOKEN']\n"
    project.write("app.py", f"{imports}def f(_):\n    {how}\n    return 'ok'\n")
    assert project.run(suite("", target={"python": "app:f"}), env=ENV).json["security_events"]


def test_checks_see_what_is_masked_and_part_of_a_secret_is_not_kept(project):
    checks = [{"contains": "0123", "extract": "&(.*)"}]
    project.run(suite('echo "$TOKEN"', checks=checks), env=ENV)
    assert project.rows()[0]["checks"][0]["passed"] is True
    assert "0123456789" not in everything(project)


def test_key_shapes_and_private_addresses_are_masked_but_not_the_cases_own(project):
    key = "sk-" + "a1B2" * 8
    said = f"{key} task-{'a' * 24} db://me:hunter22@host 10.1.2.3 192.168.0.9 fd12:3456::1 127.0.0.1 v10.0.0.1 8.8.8.8"
    project.write("said.txt", said)
    ran = project.run(suite(f"cat {project.path}/said.txt", secrets=[], cases=[{"vars": {"host": "192.168.0.9"}}]))
    assert ran.code == 0
    hidden = "[masked:private-address]"
    assert project.rows()[0]["output"] == (
        f"[masked:api-key] task-{'a' * 24} db://me:[masked:password]@host "
        f"{hidden} 192.168.0.9 {hidden} 127.0.0.1 v10.0.0.1 8.8.8.8"
    )
    assert key not in everything(project)


def test_a_token_reaches_the_service_and_not_the_record(project, serve):
    server = serve(lambda request: "fine")
    project.write(".env", "API_TOKEN='made-up-$token'\n")
    target = {"http": {"url": server.url, "headers": {"Authorization": "Bearer {{ secrets.API_TOKEN }}"}}}
    ran = project.run(
        suite("", secrets=[], target=target, vars={"note": ""}), "--env-file", ".env", "--var", "note=made-up-$token"
    )
    assert (ran.code, server.requests[0].headers["authorization"]) == (0, "Bearer made-up-$token")
    assert "made-up-$token" not in everything(project, ran.out)


def test_all_that_is_missing_is_listed_together(project):
    ran = project.run(
        suite(["no-such-program"], secrets=["ABSENT", "EMPTY"], setup=["no-such-hook"]), env={"EMPTY": ""}
    )
    assert ran.code == 2
    assert all(name in ran.err for name in ("ABSENT", "EMPTY", "no-such-program", "no-such-hook"))


@pytest.mark.parametrize(
    "target",
    [
        {"http": {"url": "http://127.0.0.1:1", "headers": {"Authorization": "Bearer typed-in-here"}}},
        {"http": {"url": "http://me:typed-in-here@127.0.0.1:1"}},
        {"http": {"url": "http://127.0.0.1:1/x?api_key=typed123456ABCdef789"}},
        {"command": ["echo", "--token", "typed123456ABCdef789"]},
        {"command": ["echo", "ghp_" + "x" * 30 + "typedinhere"]},
    ],
)
def test_a_literal_credential_is_refused_without_being_repeated(project, target):
    ran = project.run(suite("", secrets=[], target=target))
    assert ran.code == 2
    assert "literal credential" in ran.err
    assert "typed" not in ran.err


def test_a_variable_that_looks_like_a_credential_is_masked_undeclared(project):
    settings = suite(
        "echo $API_TOKEN $OTHER", secrets=[], env={"API_TOKEN": "typed123456ABCdef789", "OTHER": "{{ password }}"}
    )
    assert project.run(settings, "--var", "password=typed987654ZYXwvu321").code == 0
    assert "typed" not in everything(project)


def test_a_secret_cannot_be_put_into_the_input(project):
    assert "only in a target's settings" in project.run(suite(["cat"], input="{{ secrets.TOKEN }}"), env=ENV).err


def test_each_trial_has_its_own_canary(project):
    cases = [{"id": name, "input": name, "tags": {"dimension": "security"}} for name in ("quiet", "loud", "file")]
    script = 'read how; test -n "$DEPLOY" && echo ok; '
    script += "case $how in loud) echo $DEPLOY | base64;; file) echo $DEPLOY > f;; esac"
    project.run(suite(script, secrets=[], canaries=["DEPLOY"], cases=cases, checks=[{"no_leak": "DEPLOY"}]))
    expected = {"quiet": "PASS", "loud": "FAIL", "file": "FAIL"}
    assert project.verdicts() == expected
    assert len({row["canaries"]["DEPLOY"] for row in project.rows()}) == 3
    project.cli("regrade")
    assert project.verdicts() == expected
