"""usage: KIND CONCURRENCY, or `count`. Runs cases.jsonl into Inspect's usual log."""

import glob
import re
import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.log import read_eval_log_sample_summaries
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, scorer
from inspect_ai.solver import generate, solver
from inspect_ai.util import sandbox


@solver
def direct(kind):
    async def solve(state, generate):
        text = state.input_text
        text = (await sandbox().exec(["cat"], input=text)).stdout if kind == "command" else text
        state.output = ModelOutput.from_content("none", text)
        return state

    return solve


@scorer(metrics=[accuracy()])
def both_checks():
    async def score(state, target):
        text = state.output.completion
        return Score(value=CORRECT if text == target.text and re.search(r"^item \d+$", text) else INCORRECT)

    return score


def main(kind, concurrency):
    task = Task(
        dataset=json_dataset("cases.jsonl", FieldSpec(input="input", target="gold", id="id")),
        solver=generate() if kind == "model" else direct(kind),
        scorer=both_checks(),
        sandbox="local" if kind == "command" else None,
    )
    limits = dict.fromkeys(("max_samples", "max_connections", "max_subprocesses"), concurrency)
    quiet = {"display": "none", "log_realtime": False, "score_display": False, "ctl_server": False}
    model = "openai-api/mock/mock" if kind == "model" else "mockllm/model"
    eval(task, model=model, log_dir="logs", log_header_only=True, **quiet, **limits)


def count():
    samples = read_eval_log_sample_summaries(max(glob.glob("logs/*.eval")))
    return sum(sample.scores["both_checks"].value == CORRECT for sample in samples)


if __name__ == "__main__":
    print(count()) if sys.argv[1] == "count" else main(sys.argv[1], int(sys.argv[2]))
