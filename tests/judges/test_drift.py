import pytest


def calibration(project, name, rows, *options):
    project.write("t.jsonl", [{"id": i, "label": label, "verdict": verdict} for i, (label, verdict) in enumerate(rows)])
    project.write(name, project.cli("calibrate", "t.jsonl", "--json", *options).json)


def judge(false_passes=0, false_fails=0):
    return [("pass", "fail" if i < false_fails else "pass") for i in range(50)] + [
        ("fail", "pass" if i < false_passes else "fail") for i in range(50)
    ]


def alerts(project, before, after, *options, calibrating=()):
    calibration(project, "a.json", before, *calibrating)
    calibration(project, "b.json", after, *calibrating)
    ran = project.cli("drift", "a.json", "b.json", "--json", *options)
    assert ran.code == (1 if ran.json["alerts"] else 0)
    return {(move["kind"], move["what"]) for move in ran.json["alerts"]}


def test_a_rate_alerts_at_its_limit_in_both_directions(project):
    assert alerts(project, judge(), judge()) == set()
    assert alerts(project, judge(false_fails=5), judge(false_fails=9)) == set()
    assert alerts(project, judge(false_fails=5), judge(false_fails=10)) == {("rate", "recall")}
    assert alerts(project, judge(false_fails=10), judge(false_fails=5)) == {("rate", "recall")}
    assert alerts(project, judge(), judge(false_passes=10)) == {("rate", "pass rate"), ("rate", "precision")}
    shown = project.cli("drift", "a.json", "b.json", "--html", "d.html")
    assert "more lenient" in shown.out and "more lenient" in (project.path / "d.html").read_text()


def test_one_changed_verdict_alerts_only_when_strict(project):
    assert alerts(project, judge(), judge(false_passes=1)) == set()
    assert alerts(project, judge(), judge(false_passes=1), "--strict") == {("verdict", "50")}


def test_a_missing_item_alerts_and_an_added_one_does_not(project):
    assert alerts(project, judge(), judge()[:-1]) == {("missing", "99")}
    assert alerts(project, judge()[:-1], judge()) == set()


def test_a_judge_that_stops_being_readable_alerts_though_it_passes_no_more(project):
    assert alerts(project, judge(), judge()[:50] + [("fail", "")] * 50) == {("rate", "unreadable")}


@pytest.mark.parametrize("scale", [100, 1])
@pytest.mark.parametrize(
    ("score", "expected"),
    [(76.9, set()), (77, {"score"}), (69, {"gate"}), (67, {"score", "gate"}), (None, {"score", "gate"})],
)
def test_a_score_alerts_when_it_moves_five_points_or_crosses_its_gate(project, scale, score, expected):
    def rows(first):
        return [("pass", first and first * scale / 100)] + [("pass", 0.9 * scale), ("fail", 0.2 * scale)] * 20

    found = alerts(project, rows(72), rows(score), calibrating=("--threshold", 0.7 * scale))
    assert found == {(kind, "0") for kind in expected}


def test_a_missing_judge_alerts(project):
    card = {"results": {"x": {"score": 80}}}
    project.write("a.json", {"judges": {"one": card, "two": card}})
    project.write("b.json", {"judges": {"one": card}})
    assert project.cli("drift", "a.json", "b.json").code == 1


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"judges": {}}', '{"judges": {"a": {"results": {}}}}', "[" * 9999])
def test_what_is_no_calibration_is_never_green(project, text):
    project.write("a.json", text)
    ran = project.cli("drift", "a.json", "a.json")
    assert ran.code == 2 and "a.json" in ran.err
