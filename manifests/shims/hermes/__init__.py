"""Written by rembric-install. Forwards Hermes's events to the shared memory and applies its replies.

Hermes catches what a hook raises, but waits for it without limit.
"""

import json
import os
import re
import subprocess

LAUNCHER = os.path.expanduser(__REMBRIC_HOOK__)  # noqa: F821
WAIT_SECONDS = 5
RESULT_CHARACTERS = 65536
BRIEF_OPENING_CHARACTERS = 40
INJECTED = re.compile(r"\n<rembric-(memory|note)>(?:(?!<rembric-).)*?</rembric-\1>", re.DOTALL)

_known = {}  # by session id: fields that only some of Hermes's events carry
_summaries = {}  # by session id: the last compaction summary forwarded


def register(ctx):
    ctx.register_hook("on_session_start", _session_start)
    ctx.register_hook("subagent_start", _subagent_start)
    ctx.register_hook("pre_llm_call", _prompt)
    ctx.register_hook("transform_tool_result", _tool)
    ctx.register_hook("post_llm_call", _answer)
    ctx.register_hook("on_session_finalize", _session_end)  # on_session_end fires after every turn


def _session_start(session_id, platform="", **_):
    _send("SessionStart", session_id, platform=platform, source="startup")


def _subagent_start(parent_session_id, child_session_id, **_):
    parent = _known.get(parent_session_id, {})
    _known[child_session_id] = {"session_id": parent_session_id, **parent, "agent_id": child_session_id}


def _prompt(session_id, user_message, conversation_history, platform="", **_):
    _known.setdefault(session_id, {})["platform"] = platform
    _report_compaction(session_id, conversation_history)
    reply = _send("UserPromptSubmit", session_id, prompt=_text(user_message))
    standing = reply.get("standing")
    if standing and _still_stands(standing, conversation_history):
        standing = ""
    context = "\n\n".join(filter(None, (standing, reply.get("context"))))
    return {"context": context} if context else None


def _tool(session_id, tool_name, args, result, **_):
    response = _text(result)[:RESULT_CHARACTERS]
    reply = _send("PostToolUse", session_id, tool_name=tool_name, tool_input=args, tool_response=response)
    return f"{result}\n\n{reply['context']}" if reply.get("context") and isinstance(result, str) else None


def _answer(session_id, user_message, assistant_response, conversation_history, **_):
    _report_compaction(session_id, conversation_history)
    _send("Stop", session_id, prompt=_text(user_message), last_assistant_message=_text(assistant_response))


def _session_end(session_id, **_):
    if session_id in _known:
        _send("SessionEnd", session_id)
        del _known[session_id]
        _summaries.pop(session_id, None)


def _still_stands(brief, history):
    """Hermes replays what was added to earlier prompts. An older brief that a compaction kept is removed."""
    stands = False
    for message in history:
        sent = _text(message.get("api_content"))
        if brief in sent:
            stands = True
        elif brief[:BRIEF_OPENING_CHARACTERS] in sent:
            message["api_content"] = INJECTED.sub("", sent)
    return stands


def _report_compaction(session_id, history):
    summaries = [_text(message.get("content")) for message in history if message.get("_compressed_summary")]
    if summaries and summaries[-1] != _summaries.get(session_id):
        _summaries[session_id] = summaries[-1]
        _send("PostCompact", session_id, compaction_summary=summaries[-1])


def _send(event, session_id, **fields):
    """The hook's reply, or nothing if it is missing, slow or broken."""
    try:
        payload = {"session_id": session_id, "cwd": _folder(), **_known.get(session_id, {}), **fields}
        done = subprocess.run(
            [LAUNCHER, "hermes", event],
            input=json.dumps(payload, default=str).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=WAIT_SECONDS,
        )
        return dict(json.loads(done.stdout))
    except (OSError, TypeError, ValueError, subprocess.SubprocessError):
        return {}


def _folder():
    """The gateway and editors give each session a folder that is not the process's."""
    try:
        from agent.runtime_cwd import resolve_agent_cwd
    except ImportError:
        return os.getcwd()
    return str(resolve_agent_cwd())


def _text(content):
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""
