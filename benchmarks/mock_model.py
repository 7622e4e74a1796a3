"""A model on loopback that echoes its prompt after a delay, and counts what it was asked."""

import asyncio
import socket
import subprocess
import sys
from contextlib import contextmanager

from aiohttp import web


def serve(delay):
    seen = {"requests": 0, "now": 0, "most": 0}

    async def chat(request):
        body = await request.json()
        seen.update(requests=seen["requests"] + 1, now=seen["now"] + 1, most=max(seen["most"], seen["now"] + 1))
        await asyncio.sleep(delay)
        seen["now"] -= 1
        content = body["messages"][-1]["content"]
        message = {"role": "assistant", "content": content if isinstance(content, str) else content[0]["text"]}
        if body.get("tools"):
            function = {"name": body["tools"][0]["function"]["name"], "arguments": "{}"}
            message["tool_calls"] = [{"id": "1", "type": "function", "function": function}]
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        about = {"id": "1", "object": "chat.completion", "created": 1, "model": body["model"]}
        return web.json_response(about | {"choices": [choice], "usage": usage})

    async def echo(request):
        return web.json_response({"reply": (await request.json())["message"]})

    async def counts(request):
        reply = web.json_response(seen)
        seen.update(requests=0, most=0)
        return reply

    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", chat), web.post("/echo", echo), web.get("/counts", counts)])
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None, backlog=1024)


@contextmanager
def mock_model(delay):
    """Yields the URL."""
    with subprocess.Popen([sys.executable, __file__, str(delay)], stdout=subprocess.PIPE, env={}) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


if __name__ == "__main__":
    serve(float(sys.argv[1]))
