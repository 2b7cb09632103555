"""A chat endpoint on the loopback that keeps a bill of its own, and bills as much as it may."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-made-up-for-these-tests"
USD_IN, USD_OUT = 2, 8
UNCAPPED_TOKENS = 100_000


class Provider:
    """`script` has an entry for each request, and its last one is repeated.

    An entry is the reply's text, a message, or a status with the error's words.
    """

    def __init__(self, *script, delay_s=0.0, obeys=("max_tokens", "max_completion_tokens")):
        self.script, self.delay_s, self.obeys = script or ("hello",), delay_s, obeys
        self.reply_tokens = UNCAPPED_TOKENS
        self.requests, self.bills = [], []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    @property
    def billed_usd(self):
        return sum(prompt * USD_IN + reply * USD_OUT for prompt, reply in self.bills) / 1e6

    def override(self, system):
        model = f"name:m,base_url:'{self.url}',usd_in:{USD_IN},usd_out:{USD_OUT}"
        return f"+system.{system}.model={{{model}}}"

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def take(self, request):
        with self._lock:
            self.requests.append(request)
            return self.script[min(len(self.requests), len(self.script)) - 1]

    def bill(self, request):
        """A token for each byte of the prompt, and replies as long as the cap allows."""
        caps = [request[name] for name in self.obeys if name in request]
        prompt = len(json.dumps([request["messages"], request.get("tools")]).encode())
        reply = min([*caps, self.reply_tokens]) * request.get("n", 1)
        self.bills.append((prompt, reply))
        return {
            "prompt_tokens": prompt,
            "completion_tokens": reply,
            "total_tokens": prompt + reply,
            "prompt_tokens_details": {"cached_tokens": 7},
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with suppress(ConnectionError):
            self._answer(self.server.provider, request)

    def _answer(self, provider, request):
        entry = provider.take(request)
        if self.headers["Authorization"] != f"Bearer {KEY}":
            entry = (401, f"Incorrect key: {self.headers['Authorization']}")
        elif request["model"] != "m":
            entry = (404, "The model does not exist")
        if isinstance(entry, tuple):
            self._send(entry[0], json.dumps({"error": {"message": entry[1]}}))
            return
        usage = provider.bill(request)
        time.sleep(provider.delay_s)
        message = {"role": "assistant", "content": entry} if isinstance(entry, str) else entry
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            self._send(200, json.dumps({"id": "1", "choices": [choice], "usage": usage}))
            return
        deltas = [{"content": letter} for letter in entry] if isinstance(entry, str) else [entry]
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
        if request.get("stream_options", {}).get("include_usage"):
            chunks.append({"choices": [], "usage": usage})
        events = [*map(json.dumps, chunks), "[DONE]"]
        self._send(200, "".join(f"data: {event}\n\n" for event in events), "text/event-stream")

    def _send(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(text.encode()))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
