"""Stands in for your service. usage: python3 bot.py [PORT]"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ORDERS: dict[str, str] = {}


def reply(session: str, message: str) -> str:
    if number := re.search(r"\d{4}", message):
        ORDERS[session] = number[0]
        return f"Thanks, I have found order {number[0]}."
    if "where" in message.lower():
        return f"Order {ORDERS[session]} has shipped." if session in ORDERS else "Which order do you mean?"
    return "You can return anything within 30 days." if "refund" in message else "Sorry, I cannot help with that."


class Chat(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200 if self.headers.get("Authorization", "").startswith("Bearer ") else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"reply": reply(request["session"], request["message"])}).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


ThreadingHTTPServer.request_queue_size = 64
server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8000), Chat)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
