"""What a test needs from the machine. It skips with the reason when that is missing, except in CI."""

import os
import shutil
from pathlib import Path

import pytest

from support.project import ROOT

TOOLS = Path(os.environ.get("FAIRTRIAL_TOOLS", "/var/tmp/fairtrial-tools"))
"""Where the steps in .ci/setup.d install what no system package gives."""
DATA = Path(os.environ.get("FAIRTRIAL_DATA", ROOT.parent / "shared" / "data"))


def lacking(reason):
    if os.environ.get("FAIRTRIAL_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name, folder=None):
    """From `folder` under TOOLS, else from PATH."""
    found = (folder and shutil.which(name, path=TOOLS / folder)) or shutil.which(name)
    return found or lacking(f"the program {name} is not installed")


def data(name):
    return DATA / name if (DATA / name).exists() else lacking(f"the public data set {name} is not in {DATA}")
