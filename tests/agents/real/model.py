"""A chat model on loopback that follows a script, in the streamed forms of Anthropic, OpenAI and Gemini."""

import json
import threading
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict
    namespace: str | None = None


class ScriptedModel(ThreadingHTTPServer):
    """Each request that offers tools is kept in `requests`, and takes the next of `replies`: a text or a `Call`.

    One without tools is an errand of the agent's own, such as a title or a summary.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.replies = [], deque()
        self.tokens = 100  # what it claims that a request took, by which agents decide to compact

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def reply_to(self, request):
        if not request.get("tools"):
            return "We talked."
        self.requests.append(request)
        return self.replies.popleft() if self.replies else "Done."


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.partition("?")[0]
        if stream := next((stream for end, stream in _STREAMS.items() if route.endswith(end)), None):
            events = stream(self.server.reply_to(request), self.server.tokens)
            self._send("text/event-stream", "".join(map(_framed, events)))
        elif route.endswith(":generateContent"):
            self._send("application/json", json.dumps(next(_gemini("We talked.", self.server.tokens))))
        else:
            self.send_error(404)

    def _send(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _framed(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _anthropic(reply, tokens):
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": reply.tool, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}, "tool_use"
    else:
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(reply, tokens):
    key = uuid4().hex
    if isinstance(reply, Call):
        item = {"type": "function_call", "id": f"fc_{key}", "call_id": f"call_{key}", "name": reply.tool}
        item |= {"namespace": reply.namespace, "arguments": json.dumps(reply.arguments)}
    else:
        content = [{"type": "output_text", "text": reply}]
        item = {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": content}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    yield {"type": "response.created", "response": {"id": f"resp_{key}"}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{key}", "usage": usage}}


def _gemini(reply, tokens):
    is_call = isinstance(reply, Call)
    part = {"functionCall": {"name": reply.tool, "args": reply.arguments}} if is_call else {"text": reply}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": tokens, "candidatesTokenCount": 1, "totalTokenCount": tokens + 1},
    }


_STREAMS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _gemini}
