"""Runs a user's function in its own process. It uses only the standard library, and runs on Python 3.8 and later.

One JSON value a line each way. The first request says what to load, and gets `[0, evidence]`. Then `[id, calls]`
is a batch, whose calls run one after another and each get `[id, evidence]` at once, so that the harness knows
which call was running if the process dies. Batches run side by side. `null` retires the worker: it is answered
with the age of each running call, and from then on a batch ends with `[id, null]` rather than start another call.
"""

from __future__ import annotations

import contextvars
import io
import json
import os
import sys
import threading
import time
from _queue import SimpleQueue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CAP = 8 << 20
_COROUTINE_FLAG = 0x80
_printed: contextvars.ContextVar[bytearray | None] = contextvars.ContextVar("printed", default=None)


class _Capture(io.RawIOBase):
    """Gives what is printed to the call that printed it."""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def write(self, data: Any) -> int:
        printed = _printed.get()
        if printed is None:
            os.write(2, data)
        elif len(printed) <= CAP:
            printed += data
        return len(data)


class _Fields(dict):  # type: ignore[type-arg]
    """Lets a check write `evidence.output` or `evidence["output"]`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no `{name}` here, only {', '.join(self)}")
        return self[name]


def _plain(value: Any) -> Any:
    for method in ("model_dump", "tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, os.PathLike) or type(value).__name__ in ("Decimal", "Fraction", "UUID"):
        return str(value)
    if hasattr(value, "_value_"):
        return value.value
    raise TypeError(f"a {type(value).__name__} is not text or JSON data")


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain).encode


def _is_ours(value: Any, name: str) -> bool:
    return any(kind.__name__ == name and kind.__module__.startswith("fairtrial") for kind in type(value).__mro__)


def _returned(value: Any) -> dict[str, Any]:
    if type(value) is str:
        return {"output": value}
    if _is_ours(value, "Grade"):
        return {"output": vars(value)}
    if _is_ours(value, "Result"):
        return {**vars(value), "tokens": _tokens(value.tokens)}
    return {"output": list(value) if hasattr(value, "__next__") else value}


def _tokens(count: Any) -> Any:
    if isinstance(count, dict):
        return count if "total" in count else {**count, "total": count["input"] + count["output"]}
    return None if count is None else {"total": count}


def _raised(error: BaseException) -> dict[str, Any]:
    import traceback

    trace = error.__traceback__ and error.__traceback__.tb_next
    cause = "env_error" if _is_ours(error, "EnvError") else "crash"
    fault = {"cause": cause, "reason": f"raised {type(error).__name__}: {error}"}
    return {"fault": fault, "stderr": "".join(traceback.format_exception(type(error), error, trace))}


class _Call:
    """What one call printed, and how long it took."""

    def __init__(self) -> None:
        self.printed = bytearray()
        _printed.set(self.printed)
        self.log_start = os.lseek(2, 0, os.SEEK_END)
        self.started = time.perf_counter()

    def line(self, batch: int, evidence: dict[str, Any]) -> bytes:
        seconds = time.perf_counter() - self.started
        # Child processes and other threads write to the shared log. Whose text that is cannot be told, so every
        # call that was running gets it: a leak there must not go unseen.
        if (stray := os.lseek(2, 0, os.SEEK_END) - self.log_start) > 0:
            self.printed += os.pread(2, min(stray, CAP + 1), self.log_start)
        return _line(batch, evidence, seconds, self.printed)


def _line(batch: int, evidence: dict[str, Any], seconds: float = 0, printed: bytes | bytearray = b"") -> bytes:
    if printed:
        evidence["stderr"] = printed[:CAP].decode(errors="replace") + evidence.get("stderr", "")
        evidence["cut"] = ["stderr"] if len(printed) > CAP else []
    output = evidence.get("output")
    if type(output) is str and len(output) > CAP:
        evidence.update(output=output[:CAP].rpartition(" ")[0], cut=[*evidence.get("cut", ()), "output"])
    try:
        # Plain text is the common case, and json's general path costs more than many functions do.
        simple = len(evidence) == 1 and type(output) is str
        fields = f'"output":{_encode(output)}}}' if simple else _encode(evidence)[1:]
        if not simple and len(fields) > 4 * CAP:
            fields = _encode({"fault": {"cause": "cut_off", "reason": "returned more than can be kept"}})[1:]
    except Exception as error:
        fields = _encode({"fault": {"cause": "crash", "reason": f"returned what cannot be recorded: {error}"}})[1:]
    return f'[{batch},{{"seconds":{seconds:.7f},{fields}]\n'.encode(errors="replace")


def _load(request: dict[str, Any]) -> Any:
    sys.path[:1] = request["path"]
    # `import fairtrial` must work here even where the package is not installed.
    sys.meta_path.append(_OwnPackage)
    if "pickle" in request:
        import base64
        import pickle

        return pickle.loads(base64.b64decode(request["pickle"]))
    __import__(request["module"])
    function: Any = sys.modules[request["module"]]
    for name in request["name"].split("."):
        function = getattr(function, name)
    if not callable(function):
        raise TypeError(f"`{request['name']}` is not a function")
    return function


class _OwnPackage:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        if name != "fairtrial":
            return None
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, os.path.join(os.path.dirname(os.path.dirname(__file__)), "results.py"))


class _Server:
    def __init__(self, requests: Any, replies: int) -> None:
        self.requests, self.replies = requests, replies
        self.function: Any = None
        self.lock = threading.Lock()
        self.retired = False
        self.queue: SimpleQueue[Any] = SimpleQueue()
        self.idle: list[None] = [None]
        self.loop: Any = None
        self.running: dict[int, _Call] = {}
        self.tasks: set[Any] = set()

    def send(self, line: bytes) -> None:
        with self.lock:
            while line:
                line = line[os.write(self.replies, line) :]

    def serve(self) -> None:
        request = json.loads(self.requests.readline())
        try:
            self.function = function = _load(request)
        except BaseException as error:
            self.send(_line(0, _raised(error)))
            return
        if request.get("role") == "check":
            self.function = lambda evidence, variables: function(_Fields(evidence), _Fields(variables))
        self.send(b"[0,{}]\n")
        if request.get("role") == "cases":
            self.stream_cases()
            return
        is_async = getattr(getattr(function, "__code__", None), "co_flags", 0) & _COROUTINE_FLAG
        if is_async:
            import asyncio

            self.loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
        threading.Thread(target=self.listen, daemon=True).start()
        # The main thread takes the first batch, so with no concurrency a function may use signals or SQLite.
        self.loop.run_forever() if is_async else self.work()

    def stream_cases(self) -> None:
        try:
            for case in self.function():
                self.send(_line(1, {"output": case}))
            self.send(b"[1,null]\n")
        except BaseException as error:
            self.send(_line(0, _raised(error)))

    def listen(self) -> None:
        for line in self.requests:
            request = json.loads(line)
            if self.loop:
                self.loop.call_soon_threadsafe(self.accept, request)
            else:
                self.accept(request)
        # The harness is gone.
        os.killpg(0, 9)

    def accept(self, request: Any) -> None:
        if request is None:
            self.retired = True
            ages = {batch: time.perf_counter() - call.started for batch, call in self.running.copy().items()}
            self.send(_line(0, {"metrics": ages}))
        elif self.loop:
            task = self.loop.create_task(self.run_async(*request))
            self.tasks.add(task)
            task.add_done_callback(self.tasks.discard)
        else:
            self.queue.put(request)
            self.idle.pop() if self.idle else threading.Thread(target=self.work, daemon=True).start()

    def work(self) -> None:
        while True:
            batch, calls = self.queue.get()
            for call in calls:
                if self.retired:
                    self.send(b"[%d,null]\n" % batch)
                    break
                self.running[batch] = _Call()
                try:
                    value = self.function(*call[0], **call[1])
                    evidence = _returned(_wait_for(value) if hasattr(value, "__await__") else value)
                except BaseException as error:
                    evidence = _raised(error)
                if call is calls[-1]:
                    self.idle.append(None)
                self.send(self.running.pop(batch).line(batch, evidence))

    async def run_async(self, batch: int, calls: list[Any]) -> None:
        for args, kwargs in calls:
            if self.retired:
                self.send(b"[%d,null]\n" % batch)
                return
            self.running[batch] = _Call()
            try:
                evidence = _returned(await self.function(*args, **kwargs))
            except BaseException as error:
                evidence = _raised(error)
            self.send(self.running.pop(batch).line(batch, evidence))


_loops = threading.local()


def _wait_for(awaitable: Any) -> Any:
    """For an async function behind a plain wrapper. Each thread keeps its loop, so clients outlive a call."""
    import asyncio

    if not hasattr(_loops, "loop"):
        _loops.loop = asyncio.new_event_loop()
    return _loops.loop.run_until_complete(awaitable)


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr = io.TextIOWrapper(_Capture(), "utf-8", "replace", write_through=True)
    _Server(requests, replies).serve()


if __name__ == "__main__":
    main()
