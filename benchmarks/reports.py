"""Writes and opens the report of 10,000 trials, and pages through 1,000,000 in the viewer. Needs Chromium."""

import random
import shutil
import subprocess
import time

from playwright.sync_api import sync_playwright
from timing import FAIRTRIAL, fairtrial, median_of, report, scratch, write_jsonl

SUITE = """
cases: cases.jsonl
input: "{{{{ question }}}}"
arms:
  old: {{target: {{recorded: "{{{{ old }}}}"}}}}
  new: {{target: {{recorded: "{{{{ new }}}}"}}}}
repeats: {repeats}
checks: [contains: "{{{{ answer }}}}"]
gate: {{comparison: better}}
"""


def make_run(folder, cases, repeats, padding):
    chance = random.Random(1)

    def case(number):
        replies = {
            arm: f"{padding}It is {'right' if chance.random() < p else 'wrong'}."
            for arm, p in (("old", 0.8), ("new", 0.9))
        }
        return {"id": f"case-{number}", "question": f"What about number {number}?", "answer": "right", **replies}

    write_jsonl(folder / "cases.jsonl", map(case, range(cases)))
    (folder / "suite.yaml").write_text(SUITE.format(repeats=repeats))
    fairtrial(folder, "run")


def clocked(work, action, limit=None):
    started = time.perf_counter()
    action()
    seconds = time.perf_counter() - started
    verdict = f"{'met' if seconds < limit else 'MISSED'}: under {limit:g} s" if limit else ""
    print(f"{work:<58} {seconds:8.2f} s {'':9}  {verdict}", flush=True)


def shown(page, action, text):
    """Does it, and waits until the text is on the page."""

    def run():
        action()
        page.wait_for_function("text => document.body.innerText.includes(text)", arg=text, timeout=80_000)

    return run


def one_file(folder, page):
    make_run(folder, 5000, 1, "A reply of the usual length. " * 10)
    first, *rest = (fairtrial(folder, "report", "-o", "report.html") for _ in range(4))
    report("report --format html, 10,000 trials, first ever", first)
    report("report --format html, 10,000 trials", median_of(rest), seconds=2)
    for name in ("report.md", "report.xml"):
        report(f"report -o {name}, 10,000 trials", fairtrial(folder, "report", "-o", name))
    assert "too large" not in (folder / "report.html").read_text()
    clocked("open that page", shown(page, lambda: page.goto((folder / "report.html").as_uri()), "1 to 25 of 5,000"), 1)
    clocked("search it", shown(page, lambda: page.fill("[type=search]", "number 4321?"), "1 to 1 of 1\n"))


def viewer(folder, page):
    make_run(folder, 500_000, 1, "")
    with subprocess.Popen(
        [FAIRTRIAL, "view", "latest"],
        cwd=folder,
        env={"HOME": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        try:
            address, first_page = server.stdout.readline().strip(), "1 to 25 of 500,000"
            clocked("view, 1,000,000 trials: index it", shown(page, lambda: page.goto(address), first_page))
            steps = {
                "the run's page": (page.reload, first_page),
                "the next cases": (lambda: page.click(".pager >> text=Next"), "26 to 50"),
                "the last cases": (lambda: page.evaluate("show({start: 499975})"), "to 500,000 of"),
                "a search": (lambda: page.fill("[type=search]", "number 499999?"), "1 to 1 of 1\n"),
                "a case": (lambda: page.click("td.case button"), "cases.jsonl:500000"),
            }
            for name, (action, text) in steps.items():
                clocked(f"view, 1,000,000 trials: {name}", shown(page, action, text), 0.5)
        finally:
            server.terminate()


if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for part in (one_file, viewer):
            with scratch() as folder:
                part(folder, browser.new_page())
