import pytest

ARMS = {"old": {"target": {"recorded": "{{ old }}"}}, "new": {"target": {"recorded": "{{ new }}"}}}


class Trials:
    """Suites whose two arms have recorded answers, so that a test states its results outright."""

    def __init__(self, project):
        self.project = project

    def cases(self, both=0, new_only=0, old_only=0, neither=0):
        kinds = [("y", "y")] * both + [("n", "y")] * new_only + [("y", "n")] * old_only + [("n", "n")] * neither
        rows = [{"id": f"c{n}", "old": old, "new": new, "half": n % 2} for n, (old, new) in enumerate(kinds)]
        self.project.write("cases.jsonl", rows)
        return rows

    def suite(self, plan=None, **more):
        suite = {"cases": "cases.jsonl", "arms": ARMS, "checks": [{"equals": "y"}], "gate": {"comparison": "better"}}
        suite |= {"plan": {"hypothesis": "New is better."} | plan, "repeats": 1} if plan is not None else {}
        self.project.write("suite.yaml", {key: value for key, value in (suite | more).items() if value is not None})

    def seal(self, plan=None, **more):
        self.suite(plan or {}, **more)
        ran = self.project.cli("plan", "--seal")
        assert ran.code == 0, ran.err
        return ran

    def amend(self, why="More is needed"):
        ran = self.project.cli("plan", "--amend", "--why", why)
        assert ran.code == 0, ran.err
        return ran


@pytest.fixture
def trials(project):
    return Trials(project)
