"""Large results and a large promptfoo suite, brought in."""

import json
import zipfile

from timing import fairtrial, machine, report, scratch

SAMPLES = 50_000
TESTS = 10_000


def write_inspect(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("header.json", json.dumps({"status": "success", "eval": {"task": "sums", "model": "m"}}))
        for n in range(SAMPLES):
            messages = [{"role": role, "content": f"{role} {n} " * 30} for role in ("user", "assistant")]
            sample = {"id": n, "input": f"q{n}", "messages": messages, "events": [{"event": "model"}] * 20}
            sample["scores"] = {"match": {"value": "C" if n % 4 else "I"}}
            archive.writestr(f"samples/{n}_epoch_1.json", json.dumps(sample))


def write_junit(path):
    tests = (f'<testcase name="t{n}" time="0.1">{"" if n % 4 else "<failure/>"}</testcase>' for n in range(SAMPLES))
    path.write_text(f"<testsuite>{''.join(tests)}</testsuite>")


def main():
    print(machine())
    with scratch() as folder:
        for name, write in (("log.eval", write_inspect), ("junit.xml", write_junit)):
            write(folder / name)
            timing = fairtrial(folder, "import", name, "--json")
            if [arm["trials"]["FAIL"] for arm in timing.json["arms"].values()] != [SAMPLES // 4]:
                raise SystemExit(f"Wrong counts from {name}: {timing.out}")
            report(f"import {name}, {SAMPLES:,} samples", timing)
        (folder / "tests.csv").write_text("q,__expected\n" + "".join(f"q{n},contains: {n}\n" for n in range(TESTS)))
        (folder / "config.yaml").write_text("{prompts: ['{{q}}'], providers: [echo], tests: 'file://tests.csv'}")
        timing = fairtrial(folder, "import", "config.yaml", "--json")
        if timing.json["cases"] != TESTS:
            raise SystemExit(f"Wrong count of cases: {timing.out}")
        report(f"import a promptfoo suite of {TESTS:,} tests", timing)


if __name__ == "__main__":
    main()
