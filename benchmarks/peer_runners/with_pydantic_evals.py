"""usage: KIND CONCURRENCY. Runs cases.jsonl, saves the report, and leaves it to `count` to read that back."""

import asyncio
import json
import os
import re
import sys
import tempfile
from dataclasses import dataclass


def count():
    with open("report.json") as file:
        return sum(all(a["value"] for a in case["assertions"].values()) for case in json.load(file)["cases"])


async def function(text):
    return text


async def command(text):
    with tempfile.TemporaryDirectory() as folder:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec("cat", stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder)
        out, _ = await process.communicate(text.encode())
    if process.returncode:
        raise RuntimeError(process.returncode)
    return out.decode()


async def main(kind, concurrency):
    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import EqualsExpected, Evaluator
    from pydantic_evals.reporting import EvaluationReportAdapter

    @dataclass
    class Matches(Evaluator):
        def evaluate(self, ctx):
            return bool(re.search(r"^item \d+$", ctx.output))

    if kind == "model":
        from openai import AsyncOpenAI, DefaultAioHttpClient

        client = AsyncOpenAI(base_url=os.environ["MOCK_BASE_URL"], api_key="dummy", http_client=DefaultAioHttpClient())

    async def model(text):
        reply = await client.chat.completions.create(model="mock", messages=[{"role": "user", "content": text}])
        return reply.choices[0].message.content

    with open("cases.jsonl") as file:
        cases = [Case(name=r["id"], inputs=r["input"], expected_output=r["gold"]) for r in map(json.loads, file)]
    dataset = Dataset(name="bench", cases=cases, evaluators=[EqualsExpected(), Matches()])
    task = {"function": function, "command": command, "model": model}[kind]
    report = await dataset.evaluate(task, max_concurrency=concurrency, progress=False)
    with open("report.json", "wb") as file:
        file.write(EvaluationReportAdapter.dump_json(report))
    if kind == "model":
        await client.close()


if __name__ == "__main__":
    print(count()) if sys.argv[1] == "count" else asyncio.run(main(sys.argv[1], int(sys.argv[2])))
