"""The pages in real Chromium. Every test also demands that none logs an error or asks for anything from outside."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright
from support import needs
from support.reported import AWKWARD, latest, write_mixed, write_recorded

from fairtrial.store.labels import read_labels

pytestmark = pytest.mark.system
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs.program("chromium"))


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda asked: asked.url.startswith(("file:", "http://127.0.0.1:")) or faults.append(asked.url))
    yield page
    page.close()
    assert faults == []


def run(project):
    """In a process of its own, as Playwright holds this one's event loop."""
    process = project.spawn("run")
    err = process.communicate()[1]
    assert process.returncode in (0, 1, 3), err


def report(project):
    run(project)
    assert project.cli("report", "-o", "out/report.html").code == 0
    return (project.path / "out/report.html").as_uri()


def listed(page):
    return expect(page.locator("td.case button"))


@pytest.mark.parametrize("served", [False, True], ids=["file", "viewer"])
def test_filter_search_and_read_a_failed_trial(project, page, view, served):
    write_mixed(project)
    address = report(project)
    page.goto(view("latest") if served else address)
    listed(page).to_have_text(["flaky", "regressed", "fixed", "outage", "no-gold", "steady"])
    expect(page.locator(".headline")).to_contain_text("Seal holds")
    page.get_by_role("button", name="undecided 2").click()
    listed(page).to_have_text(["outage", "no-gold"])
    page.keyboard.press("/")
    page.keyboard.type("PROVIDER is")
    listed(page).to_have_text(["outage"])
    page.get_by_role("button", name="outage").click()
    expect(page.locator(".side").nth(1)).to_contain_text("Earlier attempts")
    page.keyboard.press("Escape")
    page.get_by_role("searchbox").fill("")
    page.get_by_role("button", name="all 6").click()
    page.locator("tr", has_text="regressed · ").get_by_label("new, repeat 2: FAIL").click()
    old, new = page.locator(".side").nth(0), page.locator(".side").nth(1)
    expect(new.locator(".beside pre")).to_have_text(["within 30 days", "within 14 days"])
    expect(new).to_contain_text("repeat 2")
    expect(old.locator(".facts")).to_contain_text("PASS")
    new.get_by_text("look_up").click()
    expect(new.get_by_text("delivered on Monday")).to_be_visible()
    expect(new).to_contain_text("12345678901234567891")
    page.keyboard.press("j")
    expect(page.locator("#case-title")).to_have_text("fixed")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="fixed", exact=True)).to_be_focused()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_outside_text_stays_text_and_a_finding_leads_to_its_trial(project, page):
    name = AWKWARD.replace("\x00", "")
    write_recorded(project, {name: AWKWARD}, name="<i>suite</i> $\\frac$")
    page.goto(report(project))
    page.locator(".finding summary").click()
    page.locator(".finding a").click()
    expect(page.locator("dialog")).to_contain_text('</script><img src="x" onerror="window.ran=1">')
    expect(page.locator("dialog")).to_contain_text(r"\x1b[2J\x07\x00\u202e")
    expect(page.locator(".about")).to_contain_text("<i>suite</i>")
    assert page.locator("img").count() == 0
    assert page.evaluate("window.ran") is None


def test_a_trial_shows_its_file_diff(project, page):
    files = {"notes.txt": {"text": "first\n"}}
    suite = {
        "cases": [{"id": "a"}],
        "files": files,
        "target": {"command": "echo second > notes.txt"},
        "checks": [{"exists": "notes.txt"}],
    }
    project.write("suite.yaml", suite)
    page.goto(f"{report(project)}#case=a")
    expect(page.locator(".diff .added").last).to_have_text("+second")
    expect(page.locator(".diff .removed").last).to_have_text("-first")


def test_a_large_run_keeps_its_failures_and_says_what_was_left_out(project, page, monkeypatch):
    monkeypatch.setattr("fairtrial.report.case_grid.MAX_BYTES", 1000)
    monkeypatch.setattr("fairtrial.report.case_grid.MAX_ROWS", 30)
    write_recorded(project, {f"c{number}": "yes" if number < 39 else "no" for number in range(40)})
    page.goto(report(project))
    expect(page.locator("h1")).to_have_text("39 of 40 cases passed; 1 failed.")
    expect(page.locator("#cases .note")).to_contain_text("10 more cases, last in this order, are not listed")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator("dialog .beside pre")).to_have_text(["yes", "no"])
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Next").click()
    page.get_by_role("button", name="c28").click()
    expect(page.locator("dialog")).to_contain_text("left out of this file")


def test_diff_page(project, page):
    for outputs in ({"a": "yes", "b": "no"}, {"a": "no", "b": "yes"}):
        write_recorded(project, outputs)
        before = latest(project) if (project.path / ".fairtrial").exists() else None
        run(project)
    assert project.cli("diff", before, "--strict", "--html", "diff.html").code == 1
    page.goto((project.path / "diff.html").as_uri())
    expect(page.locator("h1")).to_have_text("1 regressed, 1 fixed.")
    expect(page.locator(".about .badge")).to_have_text("RED")
    expect(page.locator("#cases tbody tr").first.locator("td")).to_have_text(
        ["Regressions", re.compile(r"^a.*\sexpected: yes\sactual: +no$"), "default", "PASS", "FAIL"]
    )


def test_rate_and_spot_check_from_the_keyboard(project, page, view):
    write_recorded(project, {"first-case": "yes", "second-case": "no"})
    run(project)
    page.goto(view("latest"))
    page.get_by_role("link", name="Rate outputs").click()
    page.get_by_label("Your name").fill("ann")
    page.keyboard.press("Enter")
    for number in (1, 2):
        expect(page.locator("h1")).to_have_text(f"Output {number} of 2")
        assert "-case" not in page.content()
        page.keyboard.type("nfine print\n")
        page.keyboard.press("p" if page.locator("pre").inner_text() == "yes" else "f")
    expect(page.locator(".rating")).to_contain_text("2 labelled by ann")
    labels = {label.case: (label.value, label.rater, label.note, label.blind) for label in read_labels(latest(project))}
    assert labels == {
        "first-case": ("pass", "ann", "fine print", True),
        "second-case": ("fail", "ann", "fine print", True),
    }
    page.reload()
    page.get_by_label("Task").select_option("spot")
    page.get_by_role("button", name="Start").click()
    page.keyboard.press("f" if page.locator("pre").inner_text() == "yes" else "p")
    expect(page.locator(".rating")).to_contain_text("You disagree")


def test_the_viewer_follows_a_run_to_its_end(project, page, view):
    project.write(
        "bot.py",
        "import os, time\ndef answer(gate):\n    while not os.path.exists(gate): time.sleep(0.02)\n    return 'yes'",
    )
    cases = [{"id": name, "input": str(project.path / name)} for name in ("a", "b")]
    project.write("suite.yaml", {"cases": cases, "target": {"python": "bot:answer"}, "checks": [{"contains": "yes"}]})
    page.goto(view())
    expect(page.locator("main")).to_contain_text("There is no run here yet")
    with project.spawn("run") as going:
        try:
            page.locator("td a").click()
            expect(page.locator("h1")).to_have_text("This run has not ended: 0 of 2 trials so far.")
            project.write("a", "")
            expect(page.locator("tbody .cell.good")).to_have_count(1)
            expect(page.locator(".about .badge")).to_have_text("UNDECIDED")
            project.write("b", "")
            expect(page.locator(".about .badge")).to_have_text("GREEN")
            expect(page.locator("tbody .cell.good")).to_have_count(2)
        finally:
            going.terminate()
