"""Times the workflow target, its preflight, and triage on a large run."""

import os
import shutil

from timing import BIN, fairtrial, machine, report, scratch, write_jsonl

TOOLS = os.environ.get("FAIRTRIAL_TOOLS", "/var/tmp/fairtrial-tools")
ENV = {"PATH": f"{BIN}:{os.environ['PATH']}:{TOOLS}/forge/bin"}
WORKFLOW = "on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - run: echo case {}\n"
SUITE = 'cases: cases.jsonl\ntarget: {target}\nchecks: [{{contains: "case {{{{ n }}}}"}}]\n'


def workflows(folder, count):
    write_jsonl(folder / "cases.jsonl", ({"n": n, "workflow": WORKFLOW.format(n)} for n in range(count)))
    (folder / "suite.yaml").write_text(SUITE.format(target="{workflow: {}}"))


def main():
    print(machine())
    if not shutil.which("act", path=ENV["PATH"]):
        raise SystemExit("act is not installed.")
    with scratch() as folder:
        workflows(folder, 100)
        ran = fairtrial(folder, "run", "--json", env=ENV)
        assert ran.json["arms"]["default"]["trials"] == {"PASS": 100}
        report("100 workflows through act, in the sandbox", ran)
        workflows(folder, 10_000)
        checked = fairtrial(folder, "check", "--json", env=ENV)
        assert checked.json["cases"]["kept"] == 10_000
        report("check, with the preflight of 10,000 workflows", checked)
    with scratch() as folder:
        write_jsonl(folder / "cases.jsonl", ({"n": n, "said": f"case {n}" if n % 5 else "no"} for n in range(100_000)))
        (folder / "suite.yaml").write_text(SUITE.format(target='{recorded: "{{ said }}"}'))
        fairtrial(folder, "run", codes=(1,))
        triaged = fairtrial(folder, "triage")
        assert "20,000 open findings" in triaged.out
        report("triage of 100,000 cases, 20,000 of them failed", triaged)


if __name__ == "__main__":
    main()
