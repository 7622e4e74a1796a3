"""Writes the converted suite, and reads it back as a run would, to list all that will not run."""

import os
import re
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct

from fairtrial.errors import BadInput
from fairtrial.interop.promptfoo.suite import Conversion
from fairtrial.records.trials import Rejected
from fairtrial.suite.cases import CaseSet
from fairtrial.suite.coherence import require_coherence
from fairtrial.suite.load import load_suite
from fairtrial.text.masking import Masker


class Written(Struct, frozen=True):
    suite: str
    cases: int
    rejected: list[Rejected]
    problems: list[str]
    """What must be mended before the suite runs at all."""
    notes: list[str]


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # YAML 1.1 takes `1e3` for text and would leave it bare, where the suite's reader would see a number.
    style = "|" if "\n" in text else "'" if re.match(r"-?\d", text) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def write_suite(config: Path, output: Path | None) -> Written:
    output, converted = output or config.with_name("suite.yaml"), Conversion(config)
    suite, masker = converted.suite, Masker({})
    if os.path.lexists(output):
        raise BadInput(f"{output}: the file is already there. Name another with --output.")
    if "depends" in suite and output.resolve().parent != config.resolve().parent:
        raise BadInput(f"{output}: the providers' scripts are beside {config.name}, so the suite must be there too.")
    for case in suite["cases"]:
        if masker.value(case, None) != case:
            case.setdefault("rejected", "it held what looks like a credential, which was masked. Use `secrets`")
    text = yaml.dump(masker.value(suite, None), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(text, encoding="utf-8")
    rejected: list[Rejected] = []
    problems = [f"Not carried over: {reason}." for reason in converted.dropped]
    try:
        rejected = (loaded := CaseSet(load_suite(output))).rejected
        require_coherence(loaded)
    except BadInput as error:
        problems = problems or error.problems
        cases = (case for case in suite["cases"] if "rejected" in case)
        rejected = rejected or [Rejected(case["id"], str(output), case["rejected"]) for case in cases]
    notes = converted.notes + [f"Set the secret {name} in the environment." for name in suite.get("secrets", ())]
    return masker.value(Written(str(output), len(suite["cases"]), rejected, problems, notes), None)
