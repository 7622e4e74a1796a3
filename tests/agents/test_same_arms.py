import pytest


@pytest.mark.parametrize(
    ("files", "is_the_same"),
    [
        ({"AGENTS.md": "copy.md"}, True),
        ({"AGENT.md": None}, True),
        ({"AGENTS.md": "other.md"}, False),
        ({"AGENTS.md": None}, False),
        ({"notes": None}, False),
        ({"CLAUDE.md": "copy.md"}, False),
    ],
)
def test_an_arm_whose_files_change_nothing_is_refused(project, files, is_the_same):
    for name, text in {"app/AGENTS.md": "guide", "copy.md": "guide", "other.md": "other"}.items():
        project.write(name, text)
    suite = {"cases": [{"id": "a"}], "target": {"command": "ls"}, "checks": [{"contains": "x"}]}
    arms = {"before": {}, "after": {"files": files}}
    project.write("suite.yaml", suite | {"files": {".": "app", "notes/a": {"text": "a"}}, "arms": arms})
    assert ("aa_test" in project.cli("check").err) == is_the_same
