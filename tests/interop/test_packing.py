"""Which files go to a cluster's workers, and which count as part of an image."""

import os

import pytest

from fairtrial.engine.cluster.shipment import Packer
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.load import load_suite

SUITE = {"cases": [{"checks": {"equals": "a"}}], "target": {"command": "true"}}


def packed(project, suite):
    entries = Packer(CaseSet(load_suite(project.write("suite.yaml", SUITE | suite)))).shipment.entries
    return {os.path.relpath(entry.path.decode(), project.path) for entry in entries if entry.pieces} - {"suite.yaml"}


@pytest.mark.parametrize(
    ("recipe", "text", "sent"),
    [
        ("image/Dockerfile", "COPY . /app", {"image/tool"}),
        ("Dockerfile", "COPY --chown=1 image \\\n *.txt /app/", {"image/tool", "a.txt"}),
        ("Dockerfile", 'COPY ["a.txt", "b.md"]', {"a.txt"}),
        ("Dockerfile", "copy . .", {"image/tool", "a.txt", "b.md"}),
    ],
)
def test_a_dockerfile_goes_with_what_it_can_copy(project, recipe, text, sent):
    for name in (recipe, "image/tool", "a.txt", "b.md", "suite.lock", ".env"):
        project.write(name, text)
    assert packed(project, {"sandbox": {"dockerfile": recipe}}) == {recipe, *sent}


def test_a_file_that_may_hold_credentials_goes_only_if_the_suite_names_it(project):
    private = {".env", "tls.key", "config/prod.env"}
    for name in (*private, "config/a.json", "fixture/.gitignore"):
        project.write(name, "dummy")
    project.write("app.py", "import os\nopen('.env'), open('tls.key'), os.listdir('config')\ndef f(x): pass\n")
    suite = {"target": {"command": ["python3", "app.py"]}, "files": {"f": "fixture"}}
    usual = {"app.py", "config/a.json", "fixture/.gitignore"}
    assert packed(project, suite) == usual
    assert packed(project, suite | {"depends": sorted(private)}) == usual | private
    assert packed(project, suite | {"cases": [{"files": {"k": "tls.key"}, **SUITE["cases"][0]}]}) == {*usual, "tls.key"}


@pytest.mark.parametrize("recipe", ["Dockerfile", "image/Dockerfile"])
def test_an_edit_to_what_a_dockerfile_copies_makes_another_trial(project, recipe):
    project.write(recipe, "COPY . /app")
    suite = project.write("suite.yaml", SUITE | {"sandbox": {"dockerfile": recipe, "engine": "podman"}})

    def keys_after(name, text):
        project.write(name, text)
        return CaseSet(load_suite(suite))[0].keys

    assert keys_after("image/tool", "1") == keys_after("suite.lock", "{}") != keys_after("image/tool", "2")
