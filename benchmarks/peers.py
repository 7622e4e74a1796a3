"""fairtrial beside its peers: whole processes, in turn, in one run, with every saved result counted.

The peers are installed from their registries into a scratch folder, and then everything runs in a network
namespace that has only loopback. One case in each workload is wrong on purpose, to prove the count.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import NamedTuple

from mock_model import mock_model
from timing import fairtrial, machine, median_of, scratch, timed, write_jsonl

RUNNERS = Path(__file__).resolve().parent / "peer_runners"
PACKAGES = {"pydantic-evals": ["pydantic-evals", "openai[aiohttp]"], "inspect": ["inspect-ai", "openai"]}
QUIET = {
    **dict.fromkeys(("DO_NOT_TRACK", "PYTHONDONTWRITEBYTECODE"), "1"),
    **{f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING")},
    **{f"PROMPTFOO_DISABLE_{what}REMOTE_GENERATION": "true" for what in ("", "REDTEAM_")},
}
PROMPTFOO_COMMAND = """
const {execFile} = require("child_process"), fs = require("fs/promises"), os = require("os");
module.exports = class {
  id() { return "cat"; }
  async callApi(prompt) {
    const cwd = await fs.mkdtemp(os.tmpdir() + "/case-");
    const reply = await new Promise((done) =>
      execFile("cat", {cwd}, (error, output) => done(error ? {error: String(error)} : {output})).stdin.end(prompt));
    await fs.rm(cwd, {recursive: true});
    return reply;
  }
};
"""


class Work(NamedTuple):
    title: str
    kind: str
    cases: int
    concurrency: int
    goal: float
    rounds: int


WORKS = {
    "one": Work("one case, start to exit", "function", 1, 1, 4, 9),
    "10k": Work("10,000 function cases", "function", 10_000, 8, 6, 5),
    "100k": Work("100,000 function cases", "function", 100_000, 8, 10, 3),
    "commands": Work("1,000 commands, 8 at once", "command", 1000, 8, 2, 5),
    "model": Work("5,000 model calls of 50 ms, 128 at once", "model", 5000, 128, 4, 3),
}


def install(peer, tools):
    if (tools / peer / "ready").exists():
        return
    if peer == "promptfoo":
        subprocess.run(["npm", "install", "--silent", "--prefix", tools / peer, "node@24", "promptfoo"], check=True)
    else:
        subprocess.run([sys.executable, "-m", "venv", tools / peer], check=True)
        subprocess.run([tools / peer / "bin" / "pip", "install", "--quiet", *PACKAGES[peer]], check=True)
    (tools / peer / "ready").touch()


def with_fairtrial(work, folder, env, tools):
    targets = {
        "function": {"python": "app:echo"},
        "command": {"command": ["cat"]},
        "model": {"model": {"name": "mock", "base_url": env["MOCK_BASE_URL"], "key_env": "MOCK_API_KEY"}},
    }
    checks = [{"equals": "{{ gold }}"}, {"matches": r"^item \d+$"}]
    suite = {"cases": "cases.jsonl", "target": targets[work.kind], "checks": checks, "concurrency": work.concurrency}
    (folder / "suite.yaml").write_text(json.dumps(suite))
    (folder / "app.py").write_text("def echo(text):\n    return text\n")
    timing = fairtrial(folder, "run", env=env, codes=(0, 1))
    return timing, fairtrial(folder, "show", "--json", codes=(0, 1)).json["arms"]["default"]["trials"]["PASS"]


def with_script(name, peer=None):
    def run(work, folder, env, tools):
        script = [tools / peer / "bin" / "python" if peer else sys.executable, RUNNERS / f"with_{name}.py"]
        return timed([*script, work.kind, work.concurrency], folder, env), int(timed([*script, "count"], folder).out)

    return run


def with_promptfoo(work, folder, env, tools):
    model = {"id": "openai:chat:mock", "config": {"apiBaseUrl": env["MOCK_BASE_URL"], "apiKey": "dummy"}}
    asserts = [{"type": "equals", "value": "{{gold}}"}, {"type": "regex", "value": r"^item \d+$"}]
    config = {
        "prompts": ["{{input}}"],
        "providers": [{"function": "echo", "command": "file://cat.cjs", "model": model}[work.kind]],
        "defaultTest": {"assert": asserts},
        "tests": "file://tests.jsonl",
    }
    (folder / "promptfooconfig.json").write_text(json.dumps(config))
    (folder / "cat.cjs").write_text(PROMPTFOO_COMMAND)
    write_jsonl(folder / "tests.jsonl", ({"vars": row} for row in rows(work)))
    env = env | {"PATH": f"{tools}/promptfoo/node_modules/.bin:/usr/bin:/bin"}
    # This creates its database, which is not timed.
    timed(["promptfoo", "list", "evals"], folder, env)
    flags = ["--no-cache", "--no-table", "--no-progress-bar", "--no-share", "-j", work.concurrency]
    timing = timed(["promptfoo", "eval", *flags], folder, env, codes=(0, 100))
    timed(["promptfoo", "export", "eval", "latest", "-o", "out.json"], folder, env)
    return timing, sum(row["success"] for row in json.loads((folder / "out.json").read_text())["results"]["results"])


TOOLS = {
    "fairtrial": with_fairtrial,
    "pydantic-evals": with_script("pydantic_evals", "pydantic-evals"),
    "inspect": with_script("inspect", "inspect"),
    "promptfoo": with_promptfoo,
    "bare aiohttp": with_script("bare_aiohttp"),
}


def rows(work):
    return (
        {"id": f"c{n}", "input": f"item {n}", "gold": "wrong" if n == 7 else f"item {n}"} for n in range(work.cases)
    )


def once(tool, work, url, tools):
    with scratch() as folder:
        write_jsonl(folder / "cases.jsonl", rows(work))
        env = QUIET | {"MOCK_BASE_URL": f"{url}/v1", "MOCK_API_KEY": "dummy-key-for-the-mock"}
        timing, passed = TOOLS[tool](work, folder, env, tools)
    seen = json.load(urllib.request.urlopen(f"{url}/counts"))
    if passed != work.cases - (work.cases > 7) or seen["requests"] != work.cases * (work.kind == "model"):
        raise SystemExit(f"{tool} saved {passed} passes of {work.cases}, and the model saw {seen}.")
    if seen["most"] > work.concurrency:
        raise SystemExit(f"{tool} had {seen['most']} calls in flight.")
    return timing


def measure(work, peers, url, tools):
    timings = {tool: [] for tool in ["fairtrial", *peers, *["bare aiohttp"] * (work.kind == "model")]}
    for turn in range(work.rounds):
        for tool, taken in timings.items():
            slow = tool in ("inspect", "promptfoo")
            if not slow or (turn == 0 and work.cases <= 10_000):
                taken.append(once(tool, work, url, tools))
    ours = median_of(timings["fairtrial"])
    print(f"\n{work.title} (goal: {work.goal:g}x the fastest peer)")
    for tool, timing in ((tool, median_of(taken)) for tool, taken in timings.items() if taken):
        print(f"  {tool:<16} {timing.seconds:7.3f} s {timing.megabytes:6.0f} MB {timing.seconds / ours.seconds:7.2f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=WORKS, help="one workload; may be repeated")
    parser.add_argument(
        "--all-peers", action="store_true", help="Inspect and promptfoo too: one round, to 10,000 cases"
    )
    parser.add_argument("--tools", type=Path, default=Path(tempfile.gettempdir()) / "fairtrial-peers")
    options = parser.parse_args()
    peers = ["pydantic-evals", *["inspect", "promptfoo"] * options.all_peers]
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        if os.environ.get("FAIRTRIAL_BENCH_ISOLATED"):
            raise SystemExit("The network namespace has an interface other than loopback.")
        for peer in peers:
            install(peer, options.tools)
        inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.argv]
        os.execvpe(
            "unshare",
            ["unshare", "-rn" if os.geteuid() else "-n", *inside],
            os.environ | {"FAIRTRIAL_BENCH_ISOLATED": "1"},
        )
    print(machine())
    with mock_model(0.05) as url:
        for name in options.only or WORKS:
            measure(WORKS[name], peers, url, options.tools)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    main()
