"""A model server on loopback that speaks OpenAI's and Anthropic's wire formats from a script."""

import json
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    """A reply. Each call is a tool's name, and its arguments as a dictionary or as raw text."""

    text: str | None = None
    calls: list = field(default_factory=list)
    thinking: str | None = None
    filtered: bool = False
    cut: bool = False
    tokens: tuple | None = (100, 10)


@dataclass
class Raw:
    status: int
    body: dict
    headers: dict = field(default_factory=dict)


HANG_UP = Raw(0, {})


def use(tool, **arguments):
    return Say(calls=[(tool, arguments)])


def error(status, message, code=None, **headers):
    body = {"error": {"message": message, "type": code or "error", "code": code}}
    return Raw(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


def completion(content=None, reason="stop", usage=..., calls=None, **choice):
    """A chat completion whose fields are given as they go on the wire."""
    body = _chat(Say(content), 0)
    body["choices"][0] |= {"finish_reason": reason, **choice}
    if calls:
        body["choices"][0]["message"]["tool_calls"] = calls
    return Raw(200, body if usage is ... else body | {"usage": usage})


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _chat(say, turn):
    calls = [
        {"id": f"c{turn}_{i}", "type": "function", "function": {"name": t, "arguments": _text(a)}}
        for i, (t, a) in enumerate(say.calls)
    ]
    message = {"role": "assistant", "content": say.text, "tool_calls": calls or None}
    reason = "content_filter" if say.filtered else "tool_calls" if calls else "stop"
    reason = "length" if say.cut else reason
    usage = say.tokens and {
        "prompt_tokens": say.tokens[0],
        "completion_tokens": say.tokens[1],
        "total_tokens": sum(say.tokens),
    }
    return {
        "id": f"chat{turn}",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": usage,
    }


def _response(say, turn):
    output = [
        {"type": "function_call", "call_id": f"c{turn}_{i}", "name": t, "arguments": _text(a)}
        for i, (t, a) in enumerate(say.calls)
    ]
    details = {"input_tokens_details": {"cached_tokens": 0}}
    details |= {"output_tokens_details": {"reasoning_tokens": 0}}
    return {
        "id": f"resp{turn}",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "status": "completed",
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110, **details},
    }


def _message(say, turn):
    content = []
    if say.thinking:
        content.append({"type": "thinking", "thinking": say.thinking, "signature": "signed"})
    if say.text:
        content.append({"type": "text", "text": say.text})
    content += [
        {"type": "tool_use", "id": f"toolu_{turn}_{i}", "name": tool, "input": arguments}
        for i, (tool, arguments) in enumerate(say.calls)
    ]
    return {
        "id": f"msg_{turn}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": content,
        "stop_reason": "tool_use" if say.calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }


def _streamed(message):
    events = [{"type": "message_start", "message": message | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(message["content"]):
        start = block | {"input": {}} if block["type"] == "tool_use" else block
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        if block["type"] == "tool_use":
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    delta = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    events.append({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 10}})
    events.append({"type": "message_stop"})
    return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)


class _Http(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # Tests kill their clients.
            super().handle_error(request, address)


class ModelServer:
    """Gives `script[n]` as each conversation's nth reply, after any queued `failures`.

    `policy(request, n)` comes before both, unless it gives None. It may take its time.
    """

    def __init__(self):
        self.script, self.failures, self.requests = [], [], []
        self.policy, self.keys, self.paths = lambda request, turn: None, set(), []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["content-length"])))
                outer.requests.append(request)
                outer.paths.append(self.path)
                outer.keys.add(self.headers["authorization"])
                reply, kind = outer._reply(self.path.split("?")[0], request)
                if reply is HANG_UP:
                    return
                body = (
                    reply.body if isinstance(reply.body, str) else json.dumps(reply.body)
                ).encode()
                self.send_response(reply.status)
                headers = {"content-type": kind, "content-length": len(body), **reply.headers}
                for name, value in headers.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._http = _Http(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def _reply(self, path, request):
        history = request.get("messages") or request["input"]
        turn = sum(
            m.get("role") == "assistant" or m.get("type") == "function_call" for m in history
        )
        say = self.policy(request, turn) or (
            self.failures.pop(0) if self.failures else self.script[min(turn, len(self.script) - 1)]
        )
        if isinstance(say, Raw):
            return say, "application/json"
        formats = {"completions": _chat, "responses": _response, "messages": _message}
        body = formats[path.rpartition("/")[2]](say, turn)
        if request.get("stream"):
            return Raw(200, _streamed(body)), "text/event-stream"
        return Raw(200, body), "application/json"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
