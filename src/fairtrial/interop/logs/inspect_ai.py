"""Inspect's logs: one JSON document, or a ZIP with a header and a member for each sample."""

import copy
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import zstandard
from msgspec import Struct, field

from fairtrial.errors import BadInput
from fairtrial.interop.logs.samples import (
    Log,
    Sample,
    Scoring,
    parse_document,
    shaped,
    tags_of,
    with_scores_checked,
)
from fairtrial.records.evidence import Count, Evidence, Fault, Message, Tokens, ToolCall, known_sum, sum_tokens
from fairtrial.records.runs import MAX_TRIALS
from fairtrial.records.verdicts import Cause

MAX_MEMBER = 256 << 20
MAX_GROWTH = 1000
"""How many times its own size an archive may unpack to, beyond one member's limit."""
_ZSTANDARD = 93
_WORDS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


class _Dataset(Struct):
    sample_ids: list[int | str] | None = None
    shuffled: bool | None = None


class _Config(Struct):
    epochs: Count | None = None


class _Eval(Struct):
    task: str = "inspect"
    model: str = "default"
    dataset: _Dataset = field(default_factory=_Dataset)
    config: _Config = field(default_factory=_Config)


class _Totals(Struct):
    total_samples: Count = 0


class _Header(Struct):
    eval: _Eval
    status: str = "started"
    results: _Totals | None = None


class _Call(Struct):
    function: str
    id: str | None = None
    arguments: Any = None


class _Message(Struct):
    role: str = "assistant"
    content: Any = ""
    tool_calls: list[_Call] | None = None
    tool_call_id: Any = None
    error: Any = None


class _Choice(Struct):
    message: _Message


class _Output(Struct):
    model: str | None = None
    completion: str | None = None
    choices: list[_Choice] = field(default_factory=list)


class _Usage(Struct):
    input_tokens: Count = 0
    output_tokens: Count = 0
    input_tokens_cache_read: Count | None = None
    input_tokens_cache_write: Count | None = None
    total_cost: float | None = None


class _Score(Struct):
    value: Any = None
    reason: Any = None
    explanation: Any = None

    @property
    def is_void(self) -> bool:
        """Older versions give `I` when the grader's reply cannot be read, and a scorer of one's own may too."""
        unread = isinstance(self.explanation, str) and self.explanation.startswith("Grade not found in model output")
        return unread or self.reason in ("grader_failed", "scoring_failed", "excluded")


class _Sample(Struct):
    id: int | str
    epoch: Count = 1
    input: str | list[_Message] = ""
    target: Any = None
    choices: Any = None
    messages: list[_Message] = field(default_factory=list)
    output: _Output | None = None
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    model_usage: dict[str, _Usage] | None = None
    working_time: float | None = None
    total_time: float | None = None
    error: Any = None
    invalidation: Any = None
    attachments: dict[str, str] = field(default_factory=dict)

    def text(self, content: Any) -> str:
        parts = content if isinstance(content, list) else [{"text": content}]
        texts = (part["text"] for part in parts if isinstance(part, dict) and isinstance(part.get("text"), str))
        return "\n".join(
            self.attachments.get(text.removeprefix("attachment://"), text) if text.startswith("attachment://") else text
            for text in texts
        )


def read_document(path: Path, document: dict[str, Any], scoring: Scoring) -> Log:
    samples = shaped(document.get("samples") or [], list[Any], path, "Inspect")
    return _log(path, document, samples, scoring)


def read_archive(path: Path, scoring: Scoring) -> Log:
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was tried again is there twice, and the later one counts.
            members = {member.filename: member for member in archive.infolist()}
            sizes = [member.file_size for member in members.values()]
            if max(sizes, default=0) > MAX_MEMBER or sum(sizes) > MAX_MEMBER + MAX_GROWTH * path.stat().st_size:
                raise BadInput(f"{path}: it unpacks to too much. A sample is limited to {MAX_MEMBER >> 20} MiB.")

            def read(name: str) -> Any:
                return parse_document(_unpacked(archive, members[name]), f"{path}: {name}")

            header = next((name for name in ("header.json", "_journal/start.json") if name in members), None)
            if header is None:
                raise BadInput(f"{path}: this is no Inspect log: it has no header.json.")
            samples = (read(name) for name in members if name.startswith("samples/") and name.endswith(".json"))
            return _log(path, read(header), samples, scoring)
    except (zipfile.BadZipFile, zlib.error, zstandard.ZstdError, EOFError, RuntimeError, ValueError) as error:
        raise BadInput(f"{path}: this is not a whole Inspect log: {error}.") from None


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type != _ZSTANDARD:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    # Before Python 3.14 zipfile has no Zstandard, so it is asked for the bytes as they are stored.
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC
    with archive.open(stored) as file:
        data = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True).read(member.file_size + 1)
    if zlib.crc32(data) != member.CRC:
        raise zipfile.BadZipFile(f"{member.filename} is damaged")
    return data


def _log(path: Path, written: Any, rows: Iterable[Any], scoring: Scoring) -> Log:
    header = shaped(written, _Header, path, "Inspect")
    about, epochs = header.eval, header.eval.config.epochs or 1
    ids = about.dataset.sample_ids or []
    # Inspect numbers the samples that have no id after shuffling them.
    numbered = bool(about.dataset.shuffled and ids) and ids == list(range(1, len(ids) + 1))
    samples = [_sample(shaped(row, _Sample, path, "Inspect"), about.model, numbered) for row in rows]
    samples.sort(key=lambda sample: (len(sample.case), sample.case))
    planned = list(dict.fromkeys([*map(str, ids), *(sample.case for sample in samples)]))
    total = 0 if ids or not header.results else min(header.results.total_samples // epochs, MAX_TRIALS // 100)
    planned += [f"(missing sample {number + 1})" for number in range(total - len(planned))]
    warnings = [] if header.status == "success" else [f"Inspect did not finish this log: it is `{header.status}`."]
    return with_scores_checked(Log("Inspect", path, about.task, samples, planned, epochs, warnings), scoring)


def _sample(row: _Sample, model: str, numbered: bool) -> Sample:
    shown: Any = row.text(row.input)
    if isinstance(row.input, list):
        shown = [{"role": message.role, "content": row.text(message.content)} for message in row.input]
    variables = {"input": shown, "target": row.target} | ({"choices": row.choices} if row.choices else {})
    scores: dict[str, float | None] = {}
    for name, score in (row.scores or {}).items():
        parts = score.value if isinstance(score.value, dict) and score.value else {"": score.value}
        for part, value in parts.items():
            scores[f"{name}.{part}" if part else name] = None if score.is_void else _number(value)
    tags = tags_of(row.metadata)
    return Sample(str(row.id), model, _evidence(row, model), [], scores, row.epoch, shown, variables, tags, numbered)


def _number(value: Any) -> float | None:
    if isinstance(value, str) and (word := _WORDS.get(value, _WORDS.get(value.lower()))) is not None:
        return word
    with suppress(TypeError, ValueError, OverflowError):
        return float(value)
    return None


def _evidence(row: _Sample, model: str) -> Evidence:
    output, usages = row.output or _Output(), row.model_usage or {}
    # The other models are its graders.
    used = [usages[model]] if model in usages else list(usages.values())
    transcript = _transcript(row)
    fault = Fault(Cause.NO_EVIDENCE, "the sample was invalidated") if row.invalidation else None
    if row.error:
        fault = Fault(Cause.ENV_ERROR, str(row.error.get("message") if isinstance(row.error, dict) else row.error))
    return Evidence(
        row.text(output.completion or (output.choices[0].message.content if output.choices else "")),
        row.working_time or row.total_time,
        tokens=sum_tokens(map(_tokens, used)),
        cost=known_sum(usage.total_cost and abs(usage.total_cost) for usage in used),
        tool_calls=[call for message in transcript for call in message.tool_calls] if transcript else None,
        transcript=transcript or None,
        version=output.model or None,
        fault=fault,
    )


def _tokens(usage: _Usage) -> Tokens:
    given = usage.input_tokens + (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    return Tokens(given + usage.output_tokens, given, usage.output_tokens, usage.input_tokens_cache_read)


def _transcript(row: _Sample) -> list[Message]:
    results = {str(message.tool_call_id): message for message in row.messages if message.role == "tool"}

    def call(made: _Call) -> ToolCall:
        result = results.get(str(made.id))
        text = result and row.text(result.content)
        return ToolCall(made.function, made.arguments, text, made.id, failed=bool(result and result.error))

    return [
        Message(message.role, row.text(message.content), tuple(map(call, message.tool_calls or ())))
        for message in row.messages
        if message.role != "tool"
    ]
