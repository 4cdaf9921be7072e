"""Where each host keeps its sessions, and its oddities. ``tests/hosts`` reads the real hosts' own."""

import json
import os
import re
import sqlite3
from contextlib import closing

from rembric_installer.memory.past.openclaw import zstd
from tests.support.past_sessions import (
    MARCH,
    append,
    claude_path,
    claude_turn,
    cursor_turn,
    memory,
    stamp,
    vscode_row,
)
from tests.support.sandbox import FIXTURES
from tests.support.sessions import say, stored


def imported(sandbox, **env):
    report = memory(
        sandbox, "import-sessions", "--all", env={name: str(value) for name, value in env.items()}
    )
    assert not report["skipped"] and not report["damaged"]
    return [(each.host, each.session, *each.exchange, *each.files) for each in stored(sandbox)]


def database(path, **tables):
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA journal_mode = WAL")
        for name, (columns, *rows) in tables.items():
            connection.execute(f"CREATE TABLE {name} ({columns})")
            rows = [
                [json.dumps(cell) if isinstance(cell, dict | list) else cell for cell in row] for row in rows
            ]
            connection.executemany(f"INSERT INTO {name} VALUES ({','.join('?' * len(rows[0]))})", rows)
    return path


def test_claude_in_its_own_config_folder_without_subagents(sandbox, shop, tmp_path):
    path = append(claude_path(tmp_path, shop, "one"), claude_turn("asked", folder=shop))
    append(path.with_suffix("") / "subagents/agent-1.jsonl", claude_turn("a task", folder=shop))
    assert imported(sandbox, CLAUDE_CONFIG_DIR=tmp_path) == [("claude", "one", "asked", "Done.")]


def test_codex_in_its_own_home_without_subagents(sandbox, tmp_path):
    rows = list(map(json.loads, (FIXTURES / "payloads/codex/transcript.jsonl").read_text().splitlines()))
    append(tmp_path / "archived_sessions/rollout-1.jsonl", rows)
    own = rows[0]["payload"]["id"]
    rows[0]["payload"] |= {"id": "child", "source": {"subagent": {"thread_spawn": {}}}}
    append(tmp_path / "sessions/2026/03/02/rollout-2.jsonl", rows)
    assert [row[:2] for row in imported(sandbox, CODEX_HOME=tmp_path)] == [("codex", own)] * 3


def cursor_transcript(sandbox, folder, rows):
    slug = re.sub("[^A-Za-z0-9]+", "-", str(folder)).strip("-")
    return append(sandbox.home / ".cursor/projects" / slug / "agent-transcripts/one/one.jsonl", rows)


def test_cursors_folder_is_found_from_its_slug_and_its_date_from_the_file(sandbox):
    folder = sandbox.repository("my work/shop-v1.2")
    os.utime(cursor_transcript(sandbox, folder, cursor_turn("yes")), (MARCH, MARCH))
    assert memory(sandbox, "import-sessions", cwd=folder)["turns"] == 1
    assert stored(sandbox)[0].created_at == MARCH
    cursor_transcript(sandbox, folder, cursor_turn("yes", "Again."))
    assert imported(sandbox) == [("cursor", "one", "yes", "Done."), ("cursor", "one", "yes", "Again.")]


def test_a_cursor_slug_that_fits_two_folders_is_not_guessed(sandbox):
    folder, _ = sandbox.repository("a-b"), sandbox.repository("a/b")
    path = cursor_transcript(sandbox, folder, cursor_turn("asked"))
    assert len(memory(sandbox, "import-sessions", "--all")["skipped"]) == 1
    (path.parents[2] / ".workspace-trusted").write_text(json.dumps({"workspacePath": str(folder)}))
    assert memory(sandbox, "import-sessions", cwd=folder)["turns"] == 1


def test_vscodes_two_runtimes_and_its_chat_history(sandbox):
    folder = sandbox.repository("my shop")
    turn = [vscode_row("user.message", content="asked"), vscode_row("assistant.message", content="Done.")]
    start = vscode_row("session.start", context={"cwd": str(folder)})
    append(sandbox.home / ".copilot/session-state/harness/events.jsonl", [start, *turn])
    later = [row | {"timestamp": MARCH + 60} for row in turn]
    storage = sandbox.home / ".config/Code/User/workspaceStorage/0a1b"
    append(storage / "workspace.json", [{"folder": folder.as_uri()}])
    append(storage / "GitHub.copilot-chat/transcripts/local.jsonl", later)
    request = {"message": {"text": "asked"}, "timestamp": MARCH * 1000, "response": [{"value": "Looking."}]}
    for name in ("local", "old"):
        append(storage / f"chatSessions/{name}.json", [{"requests": [request]}])
    edit = {"kind": "textEditGroup", "uri": {"path": f"{folder}/a.py"}}
    mention = {"kind": "inlineReference", "inlineReference": {"path": f"{folder}/a.py"}}
    changes = [
        {"kind": 0, "v": {"requests": []}},
        {"kind": 2, "k": ["requests"], "v": [request]},
        {"kind": 2, "k": ["requests", 0, "response"], "v": [edit, {"value": "Fi"}]},
        {"kind": 2, "k": ["requests", 0, "response"], "v": [{"value": "Fixed "}, mention], "i": 2},
        {"kind": 1, "k": ["customTitle"], "v": "A title"},
    ]
    append(storage / "chatSessions/log.jsonl", changes)
    assert sorted(row[1:] for row in imported(sandbox)) == [
        ("harness", "asked", "Done."),
        ("local", "asked", "Done."),
        ("log", "asked", "Fixed a.py", "a.py"),
        ("old", "asked", "Looking."),
    ]
    assert memory(sandbox, "project", cwd=folder)["stored"] == 4


def opencode_database(data_home, folder, at):
    text = {"type": "text", "text": "the command's whole template"}
    write = {"type": "tool", "tool": "write", "state": {"status": "completed", "input": {"filePath": "a.py"}}}
    messages = [
        ({"role": "user", "summary": {"diffs": []}}, [text, text | {"synthetic": True}]),
        ({"role": "assistant"}, [write, {"type": "reasoning", "text": "hm"}, text | {"text": "Done."}]),
        ({"role": "user"}, [{"type": "compaction"}]),
        ({"role": "assistant", "summary": True}, [text | {"text": "A summary"}]),
    ]
    return database(
        data_home / "opencode/opencode.db",
        session=[
            "id, directory, time_updated, parent_id",
            ("one", str(folder), at, None),
            ("sub", "/", at, "one"),
        ],
        message=[
            "id, session_id, time_created, data",
            *((n, "one", at, m[0]) for n, m in enumerate(messages)),
        ],
        part=[
            "id, message_id, session_id, data",
            *((p, n, "one", part) for n, m in enumerate(messages) for p, part in enumerate(m[1])),
        ],
    )


def test_opencodes_database_is_read_without_a_trace(sandbox, shop):
    path = opencode_database(sandbox.home / ".local/share", shop, MARCH * 1000)
    assert sorted(imported(sandbox)) == [
        ("opencode", "one", "A summary", ""),
        ("opencode", "one", "the command's whole template", "Done.", "a.py"),
    ]
    assert list(path.parent.iterdir()) == [path]


def test_an_opencode_command_that_the_hooks_saw_is_not_added_in_its_expanded_form(sandbox, shop):
    say(sandbox, shop, "/review", host="opencode", session="one")
    opencode_database(sandbox.home / ".local/share", shop, stored(sandbox)[0].created_at * 1000)
    assert [row[2] for row in imported(sandbox)] == ["/review"]


def test_hermes_without_undone_messages_copies_or_unattended_runs(sandbox, shop, tmp_path):
    call = {"function": {"name": "write_file", "arguments": json.dumps({"path": "a.py"})}}
    compacted, undone, active = (0, 1), (0, 0), (1, 0)
    summary = "[CONTEXT COMPACTION] Read this.\nA summary\n--- END OF CONTEXT SUMMARY ---"
    messages = [
        (1, "user", '\0json:[{"type": "text", "text": "first"}]', None, *compacted),
        (2, "assistant", "Done.", None, *compacted),
        (3, "user", "taken back", None, *undone),
        (4, "user", "asked", None, *compacted),
        (5, "assistant", None, [call], *compacted),
        (6, "tool", "OUTPUT", None, *compacted),
        (7, "user", summary, None, *active),
        (2, "assistant", "Done.", None, *active),
        (7.000001, "user", "asked", None, *active),
        (8, "user", "[System: Continue now.]", None, *active),
        (9, "assistant", "Written.", None, *active),
        (10, "user", "asked", None, *active),
        (11, "assistant", "Done.", None, *active),
    ]
    database(
        tmp_path / "hermes/state.db",
        sessions=[
            "id, source, cwd, parent_session_id, model_config",
            *((source, source, str(shop), None, None) for source in ("cli", "cron")),
        ],
        messages=[
            "id, session_id, timestamp, role, content, tool_calls, active, compacted",
            *((n, session, *row) for session in ("cli", "cron") for n, row in enumerate(messages)),
        ],
    )
    assert sorted(imported(sandbox, HERMES_HOME=tmp_path / "hermes")) == [
        ("hermes", "cli", "A summary", ""),
        ("hermes", "cli", "asked", "Done."),
        ("hermes", "cli", "asked", "Written.", "a.py"),
        ("hermes", "cli", "first", "Done."),
    ]


def test_openclaws_compressed_events_without_its_own_prompts(sandbox, shop, tmp_path):
    def event(role, content, **more):
        return {
            "type": "message",
            "timestamp": stamp(MARCH),
            "message": {"role": role, "content": content, **more},
        }

    answer = zstd.compress(json.dumps(event("assistant", [{"type": "text", "text": "Done."}])).encode())
    events = [
        ({"type": "session", "cwd": str(shop)}, None),
        (event("user", "[Mon 2026-03-02 09:00 UTC] asked"), None),
        (None, answer),
        (event("user", "flush your memory", provenance={"kind": "internal_system"}), None),
        (event("assistant", "NO_REPLY"), None),
    ]
    database(
        tmp_path / "agents/main/agent/openclaw-agent.sqlite",
        session_windows=[
            "session_id, session_key",
            ("one", "agent:main:main"),
            ("sub", "agent:main:subagent:1"),
        ],
        transcript_events=[
            "session_id, seq, created_at, event_json, event_zstd",
            *((session, n, MARCH * 1000, *row) for session in ("one", "sub") for n, row in enumerate(events)),
        ],
    )
    assert imported(sandbox, OPENCLAW_STATE_DIR=tmp_path) == [("openclaw", "one", "asked", "Done.")]
