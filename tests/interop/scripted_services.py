"""Runs a command while a model, a judge and an echo service answer on a fixed loopback port."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def verdict(asked):
    if "GARBLEWORD" in asked:
        return "Sorry, I cannot say."
    good = "GOODWORD" in asked
    said = {"answer": "yes" if good else "no"} if "unknown" in asked else {"pass": good, "score": int(good)}
    return json.dumps(said | {"reason": "as scripted"})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = {"reply": request.get("message")}
        if messages := request.get("messages"):
            text = verdict(json.dumps(messages)) if request["model"] == "judge" else messages[-1]["content"]
            reply = {"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


if __name__ == "__main__":
    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", 18080), Handler).serve_forever, daemon=True).start()
    sys.exit(subprocess.call(sys.argv[1:]))
