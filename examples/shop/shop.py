"""A service to be on call for. Run it with a port.

GET /health            200, or 503 once it is broken
POST /break            breaks it until it is restarted
GET, PUT /flags/NAME   a feature flag, as {"enabled": true}
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Shop(BaseHTTPRequestHandler):
    healthy = True
    flags = {"/flags/new-cart": {"enabled": True}}

    def do_GET(self) -> None:
        if self.path == "/health":
            self.answer(200 if Shop.healthy else 503, {"healthy": Shop.healthy})
        elif self.path in Shop.flags:
            self.answer(200, Shop.flags[self.path])
        else:
            self.answer(404, {"error": "there is no such flag"})

    def do_POST(self) -> None:
        if self.path == "/break":
            Shop.healthy = False
            self.answer(200, {"healthy": False})
        else:
            self.answer(404, {"error": "only /break takes a POST"})

    def do_PUT(self) -> None:
        if self.path in Shop.flags:
            Shop.flags[self.path] = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.do_GET()

    def answer(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(f"{json.dumps(body)}\n".encode())


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Shop).serve_forever()
