"""One real Gitea server serves all of this, since it takes seconds to start."""

import shutil

import pytest
from support.gitea import Gitea, ran_offline
from support.project import ROOT

pytestmark = pytest.mark.system
FROM_THE_EXAMPLE = ["matrix", "dispatch-inputs", "release-tag", "pull-request", "comment", "variables"]
FROM_THE_EXAMPLE += ["secret-masking", "error-annotation"]


def test_a_real_gitea_runs_every_trigger_and_keeps_only_what_it_had(project, request):
    if ran_offline(request):
        return
    shutil.copytree(ROOT / "examples/workflows", project.path, dirs_exist_ok=True, ignore=lambda *_: [".fairtrial"])
    with Gitea() as gitea:
        gitea.api("/api/v1/orgs", {"username": "scratch"})
        gitea.api("/api/v1/orgs/scratch/repos", {"name": "precious"})
        where = {"backend": "gitea", "url": gitea.url, "owner": "scratch", "disposable": True}
        steps = {"of": "jobs", "path": "[].steps[].status", "not_includes": "failure"}
        own = {"id": "job-names", "checks": [{"of": "file:artifacts/report/built.txt", "equals": "a report"}, steps]}
        project.write("cases.yaml", (project.path / "cases.yaml").read_text().partition("- id: job-names")[0])
        suite = {"target": {"workflow": {"file": "workflows/{{ id }}.yml", **where}}, "files": {".": "fixture"}}
        suite |= {"canaries": ["DEPLOY_KEY"], "cases": ["cases.yaml", own], "timeout": 300}
        chosen = [word for case in (*FROM_THE_EXAMPLE, "job-names") for word in ("--case", case)]

        project.run(suite, *chosen, env={"GITEA_TOKEN": gitea.token})
        rows = {row["case"]: row for row in project.rows()}
        wanted = dict.fromkeys(FROM_THE_EXAMPLE, "PASS") | {"job-names": "INCONCLUSIVE"}
        assert {case: row["verdict"] for case, row in rows.items()} == wanted, str(
            ([r["reason"] for r in rows.values()], gitea.errors)
        )
        assert "does not supply `steps`" in rows["job-names"]["reason"]
        assert rows["job-names"]["checks"][0]["passed"]
        assert [repo["name"] for repo in gitea.api("/api/v1/orgs/scratch/repos")] == ["precious"]
        assert gitea.token not in project.cli("report", "--format", "jsonl").out

        expired = project.run(None, "--case", "variables", "--case", "comment", env={"GITEA_TOKEN": "0" * 40})
        assert expired.trials() == {"NOT_CONFIGURED": 2}
