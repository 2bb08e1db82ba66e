"""Anthropic's and OpenAI's chat APIs on loopback, with the rules that they document about a chat's history.

- A thinking block is bound to the system prompt, the tools and every message before it. Thinking may be left out, but
  not from between other thinking: platform.claude.com/docs/en/build-with-claude/preserved-thinking
- A prompt cache serves only what a request shares with the start of an earlier one.
- With `previous_response_id`, the history is the one that the server has kept.
"""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count, pairwise

TOOL, FAIL = "call the weather tool", "fail"


class RefusalError(Exception):
    pass


class Provider(HTTPServer):
    """`script` has the next replies: a text, several texts, TOOL, FAIL, or a tool's name and arguments as a dict.

    `prompts` has what the model read for each reply, as (role, text) pairs with no thinking.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def reset(self):
        self.script, self.prompts, self.bodies = [], [], []
        self._numbers, self._signed, self._kept = count(1), {}, {}

    @property
    def seen(self):
        return "\n".join(text for _, text in self.prompts[-1])

    @property
    def thoughts(self):
        """How many thinking blocks the last request sent back."""
        return json.dumps(self.bodies[-1]).count('"signature"')

    def extensions(self):
        """For each request but the first, whether it begins with the whole of the one before."""
        return [later[: len(earlier)] == earlier for earlier, later in pairwise(self.prompts)]

    def messages(self, body):
        prompt, thought = [_tools(body), *_parts("system", body.get("system"))], None
        for message in body["messages"]:
            if not message["content"]:
                raise RefusalError(400, "A message must have content.")
            for part in _listed(message["content"]):
                if part["type"] != "thinking":
                    prompt += _parts(message["role"], [part])
                    continue
                signed_over, follows = self._signed.get(part["signature"], (None, None))
                if signed_over != prompt or thought not in (None, follows):
                    raise RefusalError(400, "The block is bound to a different conversation.")
                thought = part["signature"]
        number, texts, call = self._next(prompt, body)
        self._signed[f"signed-{number}"] = prompt, thought
        content = [
            {"type": "thinking", "thinking": "Pondering.", "signature": f"signed-{number}"},
            *({"type": "text", "text": text} for text in texts),
            *({"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": args} for name, args in call),
        ]
        reply = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": body["model"]}
        reply |= {"content": content, "usage": {"input_tokens": 1, "output_tokens": 1}}
        reply |= {"stop_reason": "tool_use" if call else "end_turn"}
        return list(_message_events(reply)) if body.get("stream") else reply

    def completions(self, body):
        number, texts, call = self._next([_tools(body), *_items(body["messages"])], body)
        message = {"role": "assistant", "content": "".join(texts) or None}
        for name, args in call:
            function = {"name": name, "arguments": json.dumps(args)}
            message["tool_calls"] = [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]
        choice = {"index": 0, "delta" if body.get("stream") else "message": message}
        choice |= {"finish_reason": "tool_calls" if call else "stop"}
        reply = {"id": f"chatcmpl-{number}", "created": 0, "model": body["model"], "choices": [choice]}
        reply["object"] = "chat.completion.chunk" if body.get("stream") else "chat.completion"
        return [reply] if body.get("stream") else reply

    def responses(self, body):
        history = [*self._kept[body["previous_response_id"]]] if body.get("previous_response_id") else []
        history += [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
        number, texts, call = self._next([_tools(body), *_items(history)], body)
        output = [{"type": "reasoning", "id": f"rs_{number}", "summary": []}]
        for place, text in enumerate(texts):
            content = [{"type": "output_text", "text": text, "annotations": []}]
            output.append({"type": "message", "id": f"msg_{number}_{place}", "role": "assistant", "content": content})
        for name, args in call:
            ids = {"id": f"fc_{number}", "call_id": f"call_{number}"}
            output.append({"type": "function_call", "name": name, "arguments": json.dumps(args), **ids})
        self._kept[f"resp_{number}"] = [*history, *output]
        reply = {"id": f"resp_{number}", "object": "response", "created_at": 0, "model": body["model"]}
        return reply | {"output": output, "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}

    def _next(self, prompt, body):
        number = next(self._numbers)
        reply = self.script.pop(0) if self.script else f"Reply {number}."
        self.prompts.append(prompt)
        self.bodies.append(body)
        if reply == FAIL:
            raise RefusalError(500, "The model is down.")
        reply = {"weather": {"city": "Oslo"}} if reply == TOOL else reply
        if isinstance(reply, dict):
            return number, [], list(reply.items())
        return number, [reply] if isinstance(reply, str) else reply, []


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            status, reply = 200, getattr(self.server, self.path.partition("?")[0].rpartition("/")[2])(body)
        except RefusalError as refusal:
            status, reply = refusal.args[0], {"type": "error", "error": {"message": refusal.args[1]}}
        kind, text = "application/json", json.dumps(reply)
        if isinstance(reply, list):
            kind, text = "text/event-stream", "".join(map(_sent_event, reply))
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        """Keep the tests' output clean."""


def _listed(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) and content else content or []


def _tools(body):
    return "tools", " ".join(text for _, text in _parts("", body.get("tools")))


def _parts(role, content):
    """Cache marks move from one request to the next, and are no part of the prompt."""
    unmarked = ({key: value for key, value in part.items() if key != "cache_control"} for part in _listed(content))
    return [(role, part.get("text") or json.dumps(part, sort_keys=True)) for part in unmarked]


def _items(items):
    for item in items:
        yield from _parts(item["role"], item.get("content")) if "role" in item else _parts("item", [item])
        yield from _parts("call", item.get("tool_calls"))


def _sent_event(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _message_events(reply):
    yield {"type": "message_start", "message": reply | {"content": [], "stop_reason": None}}
    for index, part in enumerate(reply["content"]):
        texts = [key for key in ("thinking", "signature", "text") if key in part]
        deltas = [{"type": f"{key}_delta", key: part[key]} for key in texts]
        start = part | (dict.fromkeys(texts, "") or {"input": {}})
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas or [{"type": "input_json_delta", "partial_json": json.dumps(part["input"])}]:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": reply["usage"]}
    yield {"type": "message_stop"}
