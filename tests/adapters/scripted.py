"""A model that follows a script, behind OpenAI's chat completions API, so that each provider library runs for real."""

import json
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple

ERROR_TEXT = "Slow down, account 7731"
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
PRICE = 1000 * 2.5e-6 + 100 * 10e-6  # of one call to gpt-4o
ECHO, HANG = object(), object()


class Use(NamedTuple):
    tool: str
    arguments: str = "{}"


class ScriptedModel(ThreadingHTTPServer):
    """Each agent has a script. A step is a text, a `Use`, an HTTP status, ECHO or HANG, and the last one repeats."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.scripts, self.requests = {}, defaultdict(list)
        self.hanging, self.released, self.ids = threading.Event(), threading.Event(), count()

    def script(self, **scripts):
        self.scripts |= {agent: list(steps) for agent, steps in scripts.items()}

    def url(self, agent):
        return f"http://127.0.0.1:{self.server_port}/{agent}"

    def instructions(self, agent):
        """What the model was told at each call, apart from the conversation."""

        def text(content):
            return content if isinstance(content, str) else "\n".join(part["text"] for part in content)

        return [
            "\n".join(text(said["content"]) for said in request["messages"] if said["role"] in ("system", "developer"))
            for request in self.requests[agent]
        ]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, agent = self.server, self.path.split("/")[1]
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.requests[agent].append(request)
        steps = model.scripts.get(agent, ["It ships today."])
        step = steps.pop(0) if len(steps) > 1 else steps[0]
        if step is HANG:
            model.hanging.set()
            model.released.wait()
        elif isinstance(step, int):
            self.send(step, "application/json", json.dumps({"error": {"message": ERROR_TEXT}}))
        else:
            self.answer(request, request["messages"][-1]["content"] if step is ECHO else step)

    def answer(self, request, step):
        number = next(self.server.ids)
        message, ending = {"role": "assistant", "content": step}, "stop"
        if isinstance(step, Use):
            function = {"name": step.tool, "arguments": step.arguments}
            call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
            message, ending = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
        head = {"id": f"reply-{number}", "created": 1772442000, "model": request["model"]}
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": ending}
            body = head | {"object": "chat.completion", "choices": [choice], "usage": USAGE}
            return self.send(200, "application/json", json.dumps(body))
        chunks = [
            {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": ending}]},
            {"choices": [], "usage": USAGE},
        ]
        events = [*(json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks), "[DONE]"]
        return self.send(200, "text/event-stream", "".join(f"data: {event}\n\n" for event in events))

    def send(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
