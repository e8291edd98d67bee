"""The ways in which providers fail, each as it looks on the wire."""

import json
import socket
import struct
import zlib
from contextlib import contextmanager

from mock_provider import HANG_UP, RESET, Raw

PRIVATE = "account 7731"


def answer(status, body, headers=None):
    return Raw(status, json.dumps(body).encode(), {"Content-Type": "application/json"} | (headers or {}))


def openai_error(code, message="No.", kind="invalid_request_error"):
    return {"error": {"message": f"{message} For {PRIVATE}.", "type": kind, "param": None, "code": code}}


def anthropic_error(kind, message="No."):
    return {"type": "error", "error": {"type": kind, "message": f"{message} For {PRIVATE}."}}


def aws_error(status, code, message="No."):
    return answer(status, {"message": f"{message} For {PRIVATE}."}, {"x-amzn-ErrorType": code, "Retry-After": "17"})


def aws_stream_error(code):
    """One frame of Amazon's event stream: lengths, headers and payload, with a checksum after each half."""
    pairs = {":message-type": "exception", ":exception-type": code, ":content-type": "application/json"}
    headers = b"".join(
        struct.pack(f"!B{len(key)}sBH{len(value)}s", len(key), key.encode(), 7, len(value), value.encode())
        for key, value in pairs.items()
    )
    payload = json.dumps({"message": f"For {PRIVATE}."}).encode()
    frame = struct.pack("!II", 16 + len(headers) + len(payload), len(headers))
    frame += struct.pack("!I", zlib.crc32(frame)) + headers + payload
    return Raw(200, frame + struct.pack("!I", zlib.crc32(frame)))


def stream(*events, is_cut=False):
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Raw(200, text.encode(), {"Content-Type": "text/event-stream"}, is_cut)


def response(status, **more):
    tools = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": False}
    return (
        {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": status, "output": []}
        | tools
        | more
    )


def responses_stream(*events, is_cut=False):
    events = [{"type": "response.created", "response": response("in_progress")}, *events]
    return stream(*(event | {"sequence_number": number} for number, event in enumerate(events)), is_cut=is_cut)


def ends(status, **more):
    return responses_stream({"type": f"response.{status}", "response": response(status, **more)})


def fails(code):
    return ends("failed", error={"code": code, "message": f"For {PRIVATE}."})


def messages_stream(*events, is_cut=False):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": []}
    message["usage"] = {"input_tokens": 9, "output_tokens": 0}
    return stream({"type": "message_start", "message": message}, *events, is_cut=is_cut)


WORDS = {"type": "output_text", "text": "Not JSON.", "annotations": []}
PROSE = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [WORDS]}
INVENTED = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "teleport", "arguments": "{}"}
TOO_LONG = openai_error("context_length_exceeded", "Your input exceeds the context window of this model.")
NO_CREDIT = "Your credit balance is too low to access the Anthropic API."

TROUBLES = {
    "hang-up": HANG_UP,
    "reset": RESET,
    "bad-gateway": Raw(502, b"<h1>Bad Gateway</h1>"),
    "limited": answer(429, openai_error("rate_limit_exceeded"), {"Retry-After": "17"}),
    "bad-key": answer(401, openai_error("invalid_api_key")),
    "no-model": answer(404, openai_error("model_not_found")),
    "unpaid": answer(400, openai_error("billing_hard_limit_reached", "Billing hard limit has been reached.")),
    "too-long": answer(400, TOO_LONG),
    "bad-request": answer(400, openai_error("invalid_value", "There is no tool called quota.")),
    "stream-server-error": fails("server_error"),
    "stream-limited": fails("rate_limit_exceeded"),
    "stream-error-event": responses_stream({"type": "error", "code": "server_error", "message": "No.", "param": None}),
    "stream-too-long": responses_stream({"type": "error"} | TOO_LONG),
    "stream-fails-too-long": fails("context_length_exceeded"),
    "stream-just-ends": responses_stream(),
    "stream-cut": responses_stream(is_cut=True),
    "incomplete": ends("incomplete", incomplete_details={"reason": "max_output_tokens"}),
    "invalid-output": ends("completed", output=[PROSE]),
    "invented-tool": ends("completed", output=[INVENTED]),
    "claude-overloaded": answer(529, anthropic_error("overloaded_error"), {"Retry-After": "17"}),
    "claude-no-model": answer(404, anthropic_error("not_found_error", "model: m.")),
    "claude-unpaid": answer(400, anthropic_error("invalid_request_error", NO_CREDIT)),
    "claude-too-long": answer(400, anthropic_error("invalid_request_error", "prompt is too long: 210000 tokens.")),
    "claude-stream-overloaded": messages_stream(anthropic_error("overloaded_error")),
    "claude-stream-cut": messages_stream(is_cut=True),
    "aws-throttled": aws_error(429, "ThrottlingException"),
    "aws-server-error": aws_error(500, "InternalServerException"),
    "aws-denied": aws_error(403, "AccessDeniedException"),
    "aws-expired": aws_error(403, "ExpiredTokenException"),
    "aws-model-timeout": aws_error(408, "ModelTimeoutException"),
    "aws-no-model": aws_error(400, "ValidationException", "The provided model identifier is invalid."),
    "aws-invalid": aws_error(400, "ValidationException", "Input is too long for requested model."),
    "aws-stream-throttled": aws_stream_error("throttlingException"),
    "aws-stream-invalid": aws_stream_error("validationException"),
}


@contextmanager
def address(provider, trouble):
    """Of a provider that has this trouble. Its path names the trouble, so that a caller can choose a dialect."""
    provider.failure, provider.delay = TROUBLES.get(trouble, HANG_UP), 2 if trouble == "silence" else 0
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # but not listening, so that the port is ours and refuses
        yield f"http://127.0.0.1:{deaf.getsockname()[1] if trouble == 'refused' else provider.port}/{trouble}"
