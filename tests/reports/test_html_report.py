import re
import shlex

import pytest
from support.project import ROOT

pytestmark = pytest.mark.slow


def test_the_manual_s_example(project):
    project.cli("init")
    example = (ROOT / "docs/reports.md").read_text().split("```")[1]
    for line in example.splitlines()[1:]:
        assert project.cli(*shlex.split(line, comments=True)[1:]).code == 0
    html = (project.path / "report.html").read_text()
    assert "<h1>3 of 3 cases passed.</h1>" in html
    assert not re.search(r'(src|href)="(?!#|data:)', html)
    assert (project.path / "report.md").read_text().startswith("## GREEN")
    assert 'tests="3" failures="0" errors="0"' in (project.path / "junit.xml").read_text()
