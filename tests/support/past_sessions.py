"""Hosts' records of past sessions, written as the hosts write them, and running ``rembric-memory``."""

import json
import re
from datetime import UTC, datetime

MARCH = datetime(2026, 3, 2, 9, tzinfo=UTC).timestamp()


def memory(sandbox, *arguments, **options):
    """What the command prints with ``--json``."""
    return json.loads(sandbox.run("rembric-memory", *arguments, "--json", **options).stdout)


def contents(sandbox, *arguments, **options):
    """The texts that ``list`` gives, oldest first."""
    return [each["content"] for each in memory(sandbox, "list", *arguments, **options)["memories"]][::-1]


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def lines(rows):
    return "".join(json.dumps(row, separators=(",", ":"), ensure_ascii=False) + "\n" for row in rows)


def append(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(lines(rows))
    return path


def claude_row(kind, content, *, at=MARCH, folder="/home/dev/shop", stop=None, **fields):
    message = {"role": kind, "content": content} | ({"stop_reason": stop} if kind == "assistant" else {})
    row = {"parentUuid": None, "isSidechain": False, "type": kind, "message": message}
    return row | {"timestamp": stamp(at), "cwd": str(folder)} | fields


def claude_turn(prompt, answer="Done.", **common):
    return [
        claude_row("user", prompt, **common),
        claude_row("assistant", [{"type": "text", "text": answer}], stop="end_turn", **common),
    ]


def claude_path(home, folder, session):
    return home / "projects" / re.sub(r"\W", "-", str(folder)) / f"{session}.jsonl"


def claude_session(sandbox, folder, *prompts, session="session-1", at=MARCH):
    """Adds a turn for each prompt, a minute apart."""
    turns = (claude_turn(prompt, folder=folder, at=at + 60 * n) for n, prompt in enumerate(prompts))
    return append(
        claude_path(sandbox.home / ".claude", folder, session), [row for turn in turns for row in turn]
    )


def cursor_turn(prompt, answer="Done."):
    asked = f"<attached_files>a.py</attached_files>\n<user_query>\n{prompt}\n</user_query>"
    return [
        {"role": "user", "message": {"content": [{"type": "text", "text": asked}]}},
        {"role": "assistant", "message": {"content": [{"type": "text", "text": answer}]}},
        {"type": "turn_ended"},
    ]


def vscode_row(kind, at=MARCH, **data):
    return {"type": kind, "data": data, "timestamp": stamp(at)}
