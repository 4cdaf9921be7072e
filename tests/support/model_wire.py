"""One scripted answer in each wire format: Anthropic Messages, OpenAI Responses and Chat Completions."""

import json
import uuid
from dataclasses import dataclass

OUTPUT_TOKENS = 5


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict
    namespace: str | None = None


def offered_tools(body):
    """``{name: namespace}``, including the tools that Responses sends as input items."""
    specs = list(body.get("tools") or [])
    for item in body.get("input") or []:
        specs += item.get("tools") or []
    tools = {}
    for spec in specs:
        if spec.get("type") == "namespace":
            tools |= {inner["name"]: spec["name"] for inner in spec.get("tools", [])}
        else:
            tools[spec.get("function", spec).get("name") or spec["type"]] = None
    return tools


def messages(answer, body, input_tokens):
    if isinstance(answer, Call):
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": answer.name, "input": answer.arguments}
        opening = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
    else:
        block = {"type": "text", "text": answer}
        opening = block | {"text": ""}
        delta = {"type": "text_delta", "text": answer}
    stop = {"stop_reason": "tool_use" if isinstance(answer, Call) else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": input_tokens, "output_tokens": OUTPUT_TOKENS}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": body["model"]}
    message |= {"content": [block], "usage": usage, **stop}
    if not body.get("stream"):
        return message
    return _named_events(
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": opening},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    )


def responses(answer, body, input_tokens):
    if isinstance(answer, Call):
        item = {"type": "function_call", "id": _new_id("fc"), "call_id": _new_id("call"), "name": answer.name}
        item["arguments"] = json.dumps(answer.arguments)
        if answer.namespace:
            item["namespace"] = answer.namespace
    else:
        content = [{"type": "output_text", "text": answer}]
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content}
    usage = {"input_tokens": input_tokens, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = input_tokens + OUTPUT_TOKENS
    response = {"id": _new_id("resp")}
    return _named_events(
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {
            "type": "response.completed",
            "response": response | {"status": "completed", "output": [item], "usage": usage},
        },
    )


def completions(answer, body, input_tokens):
    message, finish = {"role": "assistant", "content": answer}, "stop"
    if isinstance(answer, Call):
        function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
        call = {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
        message, finish = message | {"content": None, "tool_calls": [call]}, "tool_calls"
    usage = {"prompt_tokens": input_tokens, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = input_tokens + OUTPUT_TOKENS
    head = {"id": _new_id("chatcmpl"), "object": "chat.completion", "created": 1, "model": body["model"]}
    if not body.get("stream"):
        return head | {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}
    head["object"] += ".chunk"
    chunks = (
        head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        head | {"choices": [], "usage": usage},
    )
    return "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))


# By the last part of the request's path. Each gives a JSON object, or the text of an event stream.
FORMATS = {"messages": messages, "responses": responses, "completions": completions}


def _named_events(*events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"
