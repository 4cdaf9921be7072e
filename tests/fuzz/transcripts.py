"""Fuzzes the transcript readers, with rows of each host in which values are swapped and bytes damaged.

pip install atheris; python -m tests.fuzz.transcripts -max_total_time=60
"""

import json
import sys
import tempfile
from pathlib import Path

from rembric_hooks.events import Turn
from rembric_hooks.transcripts import claude, codex, cursor, vscode
from tests.support.past_sessions import claude_row, claude_turn, cursor_turn, vscode_row

CALL = {"type": "tool_use", "name": "Write", "input": {"path": "a.py"}}
ITEMS = ("UserMessage", "AgentMessage", "FileChange")
ROWS = [
    *claude_turn("<command-name>/x</command-name>"),
    claude_row("assistant", [CALL]),
    claude_row("user", "Summary:\nx", isCompactSummary=True),
    {"attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": "x"}},
    *(
        {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}
        for item in ({"type": kind, "message": "x", "changes": {"a": 1}, "status": ""} for kind in ITEMS)
    ),
    {"type": "compacted", "payload": {"message": "x\ny"}},
    *cursor_turn("x"),
    {"role": "assistant", "message": {"content": [CALL]}},
    vscode_row("user.message", content="x", source="user"),
    vscode_row(
        "assistant.message", content="x", toolRequests=[{"name": "edit", "arguments": '{"path":"a"}'}]
    ),
]
ODD = [
    None,
    True,
    -1,
    1e999,
    10**30,
    "",
    "\ud800",
    "0001-01-01T00:00+23:59",
    [],
    [[]],
    [{}],
    {},
    {"type": []},
]


def swapped(value, choices):
    if (choice := next(choices, 0)) >= 224:
        return ODD[choice % len(ODD)]
    if isinstance(value, dict):
        return {key: swapped(item, choices) for key, item in value.items()}
    return [swapped(item, choices) for item in value] if isinstance(value, list) else value


def check(data):
    choices = iter(data)
    rows = [json.dumps(swapped(ROWS[choice % len(ROWS)], choices)).encode() for choice in choices]
    with tempfile.NamedTemporaryFile() as file:
        size = file.write(b"\n".join([*rows, data]))
        file.flush()
        for host in (claude, codex, cursor, vscode):
            read = list(host.read_transcript(Path(file.name), 0))
            offsets = [0, *(offset for _, offset in read), size]
            assert offsets == sorted(offsets)
            for entry, _ in read:
                texts = (entry.prompt, entry.answer, *entry.files) if isinstance(entry, Turn) else (entry,)
                assert all(isinstance(text, str) for text in texts)
            if read:
                resumed = [entry for entry, _ in host.read_transcript(Path(file.name), read[0][1])]
                assert all(entry in resumed for entry, _ in read[1:])


if __name__ == "__main__":
    import atheris

    atheris.instrument_all()
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
