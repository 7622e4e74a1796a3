"""Under act, a workflow runs only where a forge would run it."""

import pytest

from fairtrial.targets.workflow.act_triggers import event_of, selects
from fairtrial.targets.workflow.backend import Order, Stopped
from fairtrial.targets.workflow.definition import Definition

FILES = ["docs/guide.md", "src/app.js"]
CHOICE = "workflow_dispatch: {inputs: {to: {required: true, options: [north]}}}"


@pytest.mark.parametrize(
    ("pattern", "name", "selected"),
    [
        ("*", "docs/a.md", False),
        ("**", "docs/a.md", True),
        ("*.jsx?", "page.js", True),
        ("*.jsx?", "page.jsxx", False),
        ("**.js", "src/js/app.js", True),
        ("docs/**/*.md", "docs/a.md", True),
        ("**/README.md", "README.md", True),
        ("**/README.md", "xREADME.md", False),
        ("v[12].[0-9]+.[0-9]+", "v1.10.0", True),
        ("v1.[1-9]+.0", "v1.0.0", False),
        ("v1.0.0", "v1x0y0", False),
        (r"a\+b", "a+b", True),
        (["*.md", "!README.md"], "README.md", False),
        (["*.md", "!README.md", "README*"], "README.md", True),
        ("[z-a][(?+\\", "main", False),
        ("*a" * 30 + "b", "a" * 40, False),
    ],
)
def test_filter_patterns(pattern, name, selected):
    assert selects(pattern, name) is selected


@pytest.mark.parametrize(
    ("on", "inputs", "refusal"),
    [
        ("push: {paths: ['src/**']}", {}, None),
        ("push: {paths: ['lib/**']}", {}, "every file"),
        ("push: {paths-ignore: ['docs/**']}", {}, None),
        ("push: {paths-ignore: ['docs/**', '**.js']}", {}, "every file"),
        ("push: {branches-ignore: [main]}", {}, "leave out `main`"),
        ("push: {tags: ['v*'], paths: ['lib/**']}", {}, None),
        ("push: {tags-ignore: [nightly]}", {}, None),
        ("pull_request: {types: [closed]}", {}, "leave out `opened`"),
        ("pull_request: {types: opened, branches: main}", {}, None),
        ("pull_request: {paths: ['src/**']}", {}, "the one file"),
        ("issue_comment: {types: [edited]}", {}, "leave out `created`"),
        (CHOICE, {"to": "north"}, None),
        (CHOICE, {}, "requires the input `to`"),
        (CHOICE, {"to": "south"}, "no option `south`"),
        (CHOICE, {"to": "north", "too": "x"}, "no input `too`"),
    ],
)
def test_what_a_forge_would_not_start_is_no_run(on, inputs, refusal):
    definition = Definition(f"on:\n  {on}\n", "ci.yml")
    order = Order(definition, definition.usual_trigger, {}, {}, inputs, "", 1, 1)
    if refusal:
        with pytest.raises(Stopped, match=refusal):
            event_of(order, FILES)
    else:
        assert event_of(order, FILES) == on.partition(":")[0]
