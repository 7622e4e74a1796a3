"""A real model server on loopback: llama.cpp with SmolLM2-135M-Instruct."""

import contextlib
import socket
import subprocess
import tempfile
import time
import urllib.request

from support.needs import TOOLS, lacking, program

MODEL = "smol"


@contextlib.contextmanager
def llama_server():
    """Gives the server's address, without /v1."""
    server, weights = program("llama-server", "llama/bin"), TOOLS / "smollm2.gguf"
    if not weights.exists():
        lacking("the model is not installed: run .ci/setup.d/30-llama.sh")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--alias {MODEL} --host 127.0.0.1 --port {port} -c 2048 -np 1 -t 1 --offline --no-ui"
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([server, "-m", weights, *options.split()], env={}, stdout=log, stderr=log)
        try:
            if not _comes_up(f"http://127.0.0.1:{port}/health", process):
                log.seek(0)
                raise RuntimeError(f"llama-server did not start:\n{log.read()[-2000:].decode(errors='replace')}")
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()
            process.wait()


def _comes_up(url, process):
    direct, deadline = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), direct.open(url, timeout=5):
            return True
        time.sleep(0.1)
    return False
