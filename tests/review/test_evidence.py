import hashlib
import json
import re
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image
from support import needs
from support.project import ROOT
from support.reviewing import CLEAN, Review, artefact, finding, verdict

pytestmark = pytest.mark.system
PAGE = """<h1>Counter</h1><input id="name"><button>0</button>
<img src="gone.png"><script type="module" src="/a.js"></script>"""
SCRIPT = """
const button = document.querySelector("button");
button.onclick = () => { button.textContent++; console.error("clicked too hard"); };
console.error("half a character: " + String.fromCharCode(0xd800));
"""


def problems(result):
    return [card["problem"] for card in result["evidence"]]


def test_one_card_of_each_kind(project):
    needs.program("chromium"), needs.program("bwrap")
    project.write("index.html", PAGE)
    project.write("a.js", SCRIPT)
    Image.radial_gradient("L").save(project.path / "My Plot.jpg")
    with PdfPages(project.path / "paper.pdf") as pdf:
        for words in ("Opening words", "Closing words"):
            (sheet := Figure()).text(0.2, 0.5, words)
            pdf.savefig(sheet)
    steps = [
        {"action": "click", "selector": "button"},
        {"fill": "#name", "text": "Ada"},
        {"type": ["#name", "!"]},
        {"press": "Tab"},
    ]
    cards = [
        {"kind": "interaction", "path": "index.html", "steps": steps},
        "index.html",
        {"kind": "image", "path": "My Plot.jpg"},
        {"kind": "pdf-text", "path": "paper.pdf"},
        {"kind": "terminal", "command": "echo x >> app.py; wc -l app.py; exit 3", "name": "count"},
    ]
    review = Review(project, evidence=cards, required_shots=5)
    result = review.run("--html", "report.html").json
    assert (result["passed"], problems(result)) == (True, [None] * 5)

    played, *others = result["evidence"]
    assert [card["pictures"] for card in others] == [
        ["r1-s2-index.png"],
        ["r1-s3-my-plot.png"],
        ["r1-s4-paper.png"],
        ["r1-s5-count.png"],
    ]
    assert len(played["pictures"]) == 6 and played["facts"]["frames_per_second"] > 0
    assert "clicked too hard" in played["facts"]["console_errors"]
    assert "/gone.png: status 404" in played["facts"]["failed_requests"]
    for seen in ('button "1"', "Ada", "Closing words", "41 app.py", "exited with code 3"):
        assert seen in review.prompts("j1")[0]
    for listed in json.loads((Path(result["run"]) / "manifest.json").read_text())["artefacts"]:
        data = artefact(result, listed["name"]).read_bytes()
        assert (hashlib.sha256(data).hexdigest(), len(data)) == (listed["sha256"], listed["size"])
        assert listed["name"].endswith(".txt") or Image.open(artefact(result, listed["name"])).format == "PNG"
    assert (project.path / "report.html").read_text().count("data:image/png") >= 7
    assert review.run("--status").code == 0

    artefact(result, "r1-s2-index.png").write_bytes(b"other")
    assert project.cli("verify").code == 1


def test_pages_that_show_nothing_do_not_count(project, serve):
    needs.program("chromium")
    project.write("blank.html", "<p> </p>")
    project.write("a.html", "<h1>A</h1>")
    project.write("copy.html", "<h1>A</h1><!-- the same -->")
    project.write("stuck.html", "<h1>B</h1><script>for (;;);</script>")
    broken = serve(lambda request: (500, "<h1>Oops</h1>"))
    cards = ["a.html", "copy.html", "blank.html", "gone.html", broken.url, {"path": "stuck.html", "timeout": 1}]
    cards.append({"kind": "interaction", "path": "a.html", "steps": [{"goto": "file:///"}]})
    result = Review(project, evidence=cards).run().json
    assert (result["passed"], result["score"], result["pictures"]) == (False, 50, 1)
    wanted = ["same as that of card 1", "blank", "no such file", "status 500", "within 1 seconds", "step 1"]
    for words, problem in zip(wanted, problems(result)[1:], strict=True):
        assert words in problem and problem in " ".join(result["reasons"])


def test_a_server_that_comes_up_gives_a_new_round_and_nothing_else_does(project, serve):
    needs.program("chromium")
    state = [503]
    server = serve(lambda request: (state[0], "<h1>Shop</h1>", {"Content-Type": "text/html"}))
    review = Review(project, evidence=[server.url], required_shots=1)
    assert review.run().json["score"] == 50
    assert review.run().json["reused"]
    state[0] = 200
    assert (review.run().code, len(review.prompts("j1"))) == (0, 2)


def test_a_frame_waits_for_what_the_page_fetches(project, serve):
    needs.program("chromium")
    page = "<body><script>fetch('/slow').then(got => got.text()).then(text => document.body.append(text))</script>"

    def answer(request):
        if request.path == "/slow":
            time.sleep(0.4)
        return 200, "Arrived" if request.path == "/slow" else page, {"Content-Type": "text/html"}

    review = Review(project, evidence=[serve(answer).url], required_shots=1)
    assert review.run().code == 0 and "Arrived" in review.prompts("j1")[0]


def test_a_page_reads_no_file_outside_the_snapshot(project):
    needs.program("chromium")
    review = Review(project, evidence=["a.html"], required_shots=1)
    (review.desk / "private.js").write_text("console.error('private')")
    (project.path / "link.js").symlink_to(review.desk / "private.js")
    project.write("own.js", "console.error('own')")
    sources = ["own.js", "link.js", f"/%2F{review.desk}/private.js", f"file://{review.desk}/private.js"]
    project.write("a.html", "<h1>A</h1>" + "".join(f'<script src="{source}"></script>' for source in sources))
    said = review.run().json["evidence"][0]["facts"]["console_errors"]
    assert "own" in said and "private" not in said


def test_a_page_reaches_another_host_only_with_network(project, serve):
    needs.program("chromium")
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    # To the browser, this second loopback address is another host.
    with HTTPServer(("127.0.0.2", 0), Handler) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        page = f'<h1>A</h1><script src="http://127.0.0.2:{other.server_port}/a.js"></script>'
        url = serve(lambda request: (200, page, {"Content-Type": "text/html"})).url
        review = Review(project, evidence=[url], required_shots=1)
        assert (review.run().code, asked) == (0, [])
        review.configure(evidence=[url], required_shots=1, network=True)
        assert (review.run().code, asked) == (0, ["/a.js"])
        other.shutdown()


def test_files_that_are_no_picture_do_not_count(project):
    needs.program("bwrap")
    real = Image.linear_gradient("L")
    real.save(project.path / "a.png")
    real.convert("RGBA").save(project.path / "again.png", compress_level=0)
    Image.new("RGB", (200, 200), "teal").save(project.path / "flat.png")
    Image.merge("RGBA", [real, real, real, Image.new("L", real.size)]).save(project.path / "clear.png")
    project.write("cut.png", (project.path / "again.png").read_bytes()[:5000])
    project.write("text.pdf", "not a PDF")
    cards = [{"kind": "image", "path": f"{name}.png"} for name in ("a", "again", "flat", "clear", "cut")]
    cards += [{"kind": "pdf-text", "path": "text.pdf"}]
    cards += [{"kind": "terminal", "command": command} for command in ("true", "no-such-program", ["no-such-program"])]
    result = Review(project, evidence=cards).run().json
    wanted = ["same as", "blank", "blank", "damaged", "as a PDF", "printed nothing", "cannot start", "cannot start"]
    assert result["pictures"] == 1
    for words, problem in zip(wanted, problems(result)[1:], strict=True):
        assert words in problem


def test_reviewers_see_only_this_rounds_pictures_and_a_retry_keeps_them(project):
    needs.program("bwrap")
    review = Review(project, evidence=[{"kind": "terminal", "command": "date +%N", "name": "now"}], required_shots=1)
    review.script(verdict(finding())).run()
    project.write("app.py", "fixed")
    assert review.script(CLEAN, "?").run().code == 3
    assert review.script(CLEAN).run().code == 0
    assert [name for name in review.files("j2") if "evidence" in name] == [
        f"./evidence/r2-s1-now.{x}" for x in ("png", "txt")
    ]
    assert review.prompts("j2")[-1] == review.prompts("j1")[-1] and "r1-s1" not in review.prompts("j1")[-1]


def test_a_terminal_card_is_sandboxed_and_can_use_installed_packages(project):
    needs.program("bwrap")
    project.write("node_modules/a/index.js", "installed")
    command = f"cat node_modules/a/index.js; echo x > {project.path}/escaped; echo x > node_modules/escaped"
    result = Review(project, evidence=[{"kind": "terminal", "command": command, "name": "t"}]).run().json
    assert "\ninstalled\n" in artefact(result, "r1-s1-t.txt").read_text()
    assert not list(project.path.rglob("escaped"))


@pytest.mark.parametrize(
    ("code", "claimed", "severity"),
    [
        ("""echo '{"test": {"auc": 0.9004}}' > m.json""", {"test": {"auc": 0.9}}, None),
        ("""echo '{"auc": 0.7}' > m.json""", {"auc": 0.9}, "BLOCKER"),
        ("""echo '{"n": 5, "auc": 0.7}' > m.json""", {"n": 5, "auc": "0.9"}, "BLOCKER"),
        ("""echo '{"n": 5}' > m.json""", {"n": 5, "auc": 0.9}, "BLOCKER"),
        ("""echo '{"auc": NaN}' > m.json""", {"auc": 0.9}, "MAJOR"),
        ("""echo '{"auc": 0.9}' > m.json; exit 1""", {"auc": 0.9}, "MAJOR"),
        ("true", {"auc": 0.9}, "MAJOR"),
        ("echo {} > m.json", {}, "MAJOR"),
        (None, {"auc": 0.9}, "MAJOR"),
    ],
)
def test_code_compares_a_models_metrics_whatever_the_judges_say(project, code, claimed, severity):
    needs.program("bwrap")
    project.write("m.json", claimed)
    if code:
        project.write(
            "modeling-run.json", {"commands": [["sh", "-c", code]], "metricsFile": "m.json", "timeoutSeconds": 30}
        )
    result = Review(project, profile="modeling").run().json
    assert (result["passed"], [found["severity"] for found in result["findings"]]) == (
        not severity,
        [severity] * bool(severity),
    )
    assert json.loads((project.path / "m.json").read_text()) == claimed


def test_a_missing_extra_gives_the_command_that_installs_it(project):
    Review(project, evidence=["a.html"])
    code = "import sys; sys.modules['playwright'] = None; from fairtrial.cli import main; main()"
    ran = subprocess.run([sys.executable, "-c", code, "review"], cwd=project.path, capture_output=True, text=True)
    assert ran.returncode == 2 and "pip install" in ran.stderr


def test_the_example_as_the_docs_run_it(project):
    needs.program("chromium")
    shutil.copytree(ROOT / "examples/review", project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    arguments = re.search(r"^fairtrial (review site .*)$", (ROOT / "docs/review.md").read_text(), re.M)[1].split()
    ran = project.cli(*arguments)
    assert ran.code == 1 and "score 52.5" in ran.out and "(list.js:6)" in ran.out
    for file in (project.path / "site/index.html", project.path / "site/list.js"):
        text = file.read_text().replace("innerHTML", "textContent").replace("outline: none", "outline: solid")
        file.write_text(text.replace("<html>", '<html lang="en">'))
    assert project.cli(*arguments).code == 0
