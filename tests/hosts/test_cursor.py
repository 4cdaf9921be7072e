"""Cursor needs an account, so a strict stand-in runs what ``hooks.json`` names, on documented payloads."""

import json

import pytest

from tests.support.hosts_memory import BRIEF, exchanges, install, memories, payload, query
from tests.support.sessions import files_holding, logged

# Each event that Cursor knows and we may use, with the output fields that cannot block or continue a turn.
OUTPUT_FIELDS = {
    "sessionStart": {"additional_context"},
    "beforeSubmitPrompt": {"continue", "additional_context"},
    "postToolUse": {"additional_context"},
    "preCompact": {"user_message"},
    "afterAgentResponse": set(),
    "stop": set(),
    "sessionEnd": set(),
}
ENTRY_FIELDS = {"command", "type", "timeout", "matcher", "loop_limit", "failClosed"}
EXCHANGE = (payload("cursor/beforeSubmitPrompt")["prompt"], payload("cursor/afterAgentResponse")["text"])


class Cursor:
    def __init__(self, sandbox, folder):
        self.sandbox, self.folder = sandbox, folder

    def commands(self, event):
        """Its own hooks, then those of Claude Code's plugins, which it runs as well."""
        own = self.sandbox.home / ".cursor/hooks.json"
        if own.exists():
            config = json.loads(own.read_bytes())
            assert config["version"] == 1 and config["hooks"].keys() <= OUTPUT_FIELDS.keys()
            for entry in config["hooks"][event]:
                assert entry.keys() <= ENTRY_FIELDS
                yield ["sh", "-c", entry["command"]]
        claude_event = {"beforeSubmitPrompt": "UserPromptSubmit"}.get(event, event[0].upper() + event[1:])
        for plugin in self.sandbox.folders.data.glob("marketplace/plugins/*/hooks/hooks.json"):
            for group in json.loads(plugin.read_bytes())["hooks"].get(claude_event, []):
                yield from ([hook["command"], *hook["args"]] for hook in group["hooks"])

    def fire(self, event, **fields):
        """Returns the text that would reach the model."""
        sent = payload(f"cursor/{event}", workspace_roots=[str(self.folder)]) | fields
        env = {"CURSOR_VERSION": sent["cursor_version"], "CLAUDE_PROJECT_DIR": str(self.folder)}
        (cwd := self.sandbox.home / ".cursor").mkdir(exist_ok=True)
        texts = []
        for command in self.commands(event):
            result = self.sandbox.run(*command, stdin=json.dumps(sent), cwd=cwd, env=env)
            output = json.loads(result.stdout or "{}")
            assert output.keys() <= OUTPUT_FIELDS[event] and not result.stderr
            assert output.get("continue", True) is True
            texts.append(output.get("additional_context", ""))
        assert len("".join(texts)) < 10_000
        return "".join(texts)


@pytest.fixture
def cursor(sandbox):
    return Cursor(sandbox, sandbox.repository())


@pytest.mark.parametrize("hosts", [["cursor"], ["cursor", "claude"]], ids=" and ".join)
def test_a_session_is_briefed_and_recorded_once(sandbox, cursor, hosts):
    install(sandbox, *hosts)
    assert cursor.fire("sessionStart").count(BRIEF) == 1
    decision = "We decided that checkout retries go through the Zanzibar queue."
    sandbox.hook("codex", "UserPromptSubmit", cursor.folder, prompt=decision)

    recalled = cursor.fire("beforeSubmitPrompt")
    assert recalled.count("Zanzibar") == 1 and BRIEF not in recalled
    cursor.fire("postToolUse", tool_name="Write", tool_input={"file_path": str(cursor.folder / "retry.py")})
    cursor.fire("afterAgentResponse")
    cursor.fire("stop")
    cursor.fire("preCompact")
    assert cursor.fire("postToolUse").count(BRIEF) == 1
    cursor.fire("sessionEnd")

    assert exchanges(sandbox, "cursor") == [EXCHANGE]
    assert memories(sandbox, "turn", "cursor")[0].files == ("retry.py",)
    assert {row["host"] for row in query(sandbox, "SELECT host FROM sessions")} == {"codex", "cursor"}
    assert not files_holding(sandbox, payload("cursor/stop")["user_email"])
    assert not logged(sandbox)


def test_claude_codes_hooks_serve_cursor_when_it_has_none_of_its_own(sandbox, cursor):
    install(sandbox, "claude")
    prompt, answer = EXCHANGE
    rows = [
        {"role": "user", "message": {"content": f"<user_query>\n{prompt}\n</user_query>"}},
        {"role": "assistant", "message": {"content": [{"type": "text", "text": answer}]}},
        {"type": "turn_ended"},
    ]
    transcript = sandbox.home / "transcript.jsonl"
    transcript.write_text("".join(json.dumps(row) + "\n" for row in rows))

    assert cursor.fire("sessionStart").count(BRIEF) == 1
    cursor.fire("beforeSubmitPrompt")
    cursor.fire("stop", transcript_path=str(transcript))

    assert exchanges(sandbox, "cursor") == [EXCHANGE]


def test_a_window_with_no_folder_does_not_make_cursors_own_a_project(sandbox, cursor):
    install(sandbox, "cursor")
    cursor.fire("beforeSubmitPrompt", workspace_roots=[])
    assert [row["folder"] for row in query(sandbox, "SELECT folder FROM sessions")] == [""]


def test_a_windows_payload_has_a_bom_and_a_slash_before_its_drive(sandbox):
    sandbox.run(
        "rembric-hook",
        "cursor",
        "PostToolUse",
        stdin="\ufeff" + json.dumps(payload("cursor/postToolUse.windows")),
    )
    assert [row["folder"] for row in query(sandbox, "SELECT folder FROM sessions")] == [
        "c:/Users/dev/src/shop"
    ]


def test_a_call_to_the_save_tool_counts_as_saving(sandbox, cursor):
    install(sandbox, "cursor")
    sandbox.write_settings("[nudges]\nafter_tools = 2\n")
    cursor.fire("sessionStart")
    tools = ("Shell", "MCP:memory.save", "Shell", "Shell")
    assert [bool(cursor.fire("postToolUse", tool_name=tool)) for tool in tools] == [False, False, False, True]
