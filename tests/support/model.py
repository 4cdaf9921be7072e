"""A scripted stand-in for a language model, so that real hosts run turns with no account or network."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.model_wire import FORMATS, Call, offered_tools

ASIDE = "Scripted summary."  # for titles, summaries and whatever else the script does not answer


@dataclass(frozen=True)
class Step:
    """One answer: a call to the offered tool whose name ends like ``tool``, else ``text``.

    A step waits for a request that offers tools or, given ``when``, for one that holds that text.
    A large ``input_tokens`` makes the host compact.
    """

    text: str = ""
    tool: str = ""
    arguments: dict = field(default_factory=dict)
    when: str = ""
    input_tokens: int = 100


@dataclass(frozen=True)
class ModelRequest:
    body: dict
    step: Step | None  # the one that answered it

    @property
    def tools(self):
        return [f"{space}__{name}" if space else name for name, space in offered_tools(self.body).items()]

    @property
    def text(self):
        """All that the model reads, apart from the tools' definitions."""
        return "\n".join(_strings(self.body))


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, *steps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps = list(steps)
        self.requests = []
        self.faults = []
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Hosts drop connections when they exit."""

    def answer(self, body):
        """The call or text for this request, and the number of input tokens to report."""
        tools, text = offered_tools(body), "\n".join(_strings(body))
        with self._lock:
            step = next((each for each in self.steps if (each.when in text if each.when else tools)), None)
            self.requests.append(ModelRequest(body, step))
            if step is None:
                return ASIDE, Step.input_tokens
            self.steps.remove(step)
        if not step.tool:
            return step.text, step.input_tokens
        names = [name for name in tools if _plain(name).endswith(_plain(step.tool))]
        if not names:
            self.faults.append(f"{step.tool} is not among the offered tools: {list(tools)}")
            return ASIDE, step.input_tokens
        name = min(names, key=len)
        return Call(name, step.arguments, tools[name]), step.input_tokens


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(404, {"error": {"message": "only POST is served"}})

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        route = urlsplit(self.path).path.rpartition("/")[2]
        if route == "count_tokens":
            self._send(200, {"input_tokens": len(raw) // 4})
        elif route in FORMATS:
            body = json.loads(raw)
            answer, input_tokens = self.server.answer(body)
            self._send(200, FORMATS[route](answer, body, input_tokens))
        else:
            self._send(404, {"error": {"message": "unknown route"}})

    def _send(self, status, reply):
        streamed = isinstance(reply, str)
        data = (reply if streamed else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def _plain(tool):
    """Hosts spell ``memory.save`` with a dot, an underscore or a hyphen."""
    return re.sub(r"[.-]", "_", tool)


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key != "tools"])
