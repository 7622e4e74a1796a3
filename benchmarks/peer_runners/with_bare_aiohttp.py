"""usage: model CONCURRENCY, or `count`. The floor for model calls: no harness, and one line a case."""

import asyncio
import json
import os
import re
import sys

import aiohttp


async def main(concurrency):
    url = os.environ["MOCK_BASE_URL"] + "/chat/completions"

    async def lane(session, rows, out):
        for row in rows:
            body = {"model": "mock", "messages": [{"role": "user", "content": row["input"]}]}
            async with session.post(url, json=body) as reply:
                text = (await reply.json())["choices"][0]["message"]["content"]
            passed = text == row["gold"] and bool(re.search(r"^item \d+$", text))
            out.write(json.dumps({"id": row["id"], "output": text, "passed": passed}) + "\n")

    with open("cases.jsonl") as cases, open("results.jsonl", "w") as out:
        rows = map(json.loads, cases)
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await asyncio.gather(*(lane(session, rows, out) for _ in range(concurrency)))


def count():
    with open("results.jsonl") as file:
        return sum(json.loads(line)["passed"] for line in file)


if __name__ == "__main__":
    print(count()) if sys.argv[1] == "count" else asyncio.run(main(int(sys.argv[2])))
