import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rembric_hooks.events import Turn
from rembric_hooks.transcripts import claude, codex, cursor, rows, vscode
from tests.support.past_sessions import MARCH, append, claude_row, claude_turn, cursor_turn, lines, vscode_row
from tests.support.sandbox import FIXTURES

CAPTURED = {claude: "claude-code", codex: "codex"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "transcript.jsonl"


def read(host, path, offset=0):
    return [entry for entry, _ in host.read_transcript(path, offset)]


def said(entries):
    return [(each.prompt, each.answer) for each in entries if isinstance(each, Turn) and each.prompt]


def captured(host):
    return FIXTURES / "payloads" / CAPTURED[host] / "transcript.jsonl"


@pytest.mark.parametrize(("host", "command"), [(claude, "/rembric:recall"), (codex, "$rembric:recall")])
def test_a_captured_session_gives_what_was_typed_and_answered(host, command):
    entries = read(host, captured(host))
    assert said(entries) == [
        ("remember that we use tabs", "Saved: this project uses tabs."),
        (f"{command} indentation", "Tabs."),
    ]
    (summary,) = (each for each in entries if isinstance(each, str))
    assert summary.startswith("The user said the project uses tabs")


@pytest.mark.parametrize("host", CAPTURED)
@given(cuts=st.lists(st.integers(0, 40_000), max_size=4).map(sorted))
def test_reading_a_growing_file_in_steps_loses_nothing(host, cuts, path):
    content, offset, seen = captured(host).read_bytes(), 0, {}
    for cut in (*cuts, len(content)):
        path.write_bytes(content[:cut])
        for entry, resume in host.read_transcript(path, offset):
            offset = resume
            seen[entry if isinstance(entry, str) else entry.at] = entry
    assert set(seen.values()) == set(read(host, captured(host)))


def test_an_unfinished_turn_is_read_again_with_its_answer(path):
    asked, answered = claude_turn("second")
    append(path, [*claude_turn("first"), asked])
    *_, (unfinished, offset) = claude.read_transcript(path, 0)
    assert unfinished == Turn("second", at=MARCH)
    assert said(read(claude, append(path, [answered]), offset)) == [("second", "Done.")]


def test_claudes_tools_subagents_and_own_text_are_left_out(path):
    edit = {"type": "tool_use", "name": "Edit", "input": {"file_path": "/shop/a.py"}}
    look = {"type": "tool_use", "name": "Read", "input": {"file_path": "/shop/b.py"}}
    opened = {"type": "text", "text": "<ide_opened_file>b.py</ide_opened_file>"}
    append(
        path,
        [
            claude_row("user", "<command-name>/model</command-name><command-args>opus</command-args>"),
            claude_row("user", "<local-command-stdout>Set</local-command-stdout>"),
            claude_row("user", [opened, {"type": "text", "text": "fix it"}]),
            claude_row("assistant", [{"type": "text", "text": "Let me look."}, look, edit], stop="tool_use"),
            claude_row(
                "user", [{"type": "tool_result", "content": "OUTPUT"}, {"type": "text", "text": "NOTE"}]
            ),
            *claude_turn("a subagent's task", isSidechain=True),
            claude_row("assistant", [{"type": "text", "text": "Fixed."}], stop="end_turn"),
            claude_row("user", "[Request interrupted by user]"),
        ],
    )
    assert read(claude, path) == [Turn("fix it", "Fixed.", ("/shop/a.py",), MARCH)]


@pytest.mark.parametrize(
    "text",
    [
        "<analysis>hm <summary>no</summary></analysis>\n<summary>\nUse tabs.\n</summary>",
        "This session is being continued.\n\n<system-reminder>x</system-reminder>\nSummary:\nUse tabs.\n\n"
        "If you need specific details from before compaction, read the full transcript at: /x",
    ],
)
def test_claudes_summary_loses_its_wrapping(path, text):
    assert read(claude, append(path, [claude_row("user", text, isCompactSummary=True)])) == ["Use tabs."]


def test_older_codex_events_and_the_editors_context_are_understood(path):
    typed = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nfix it\n"
    events = [
        {"type": "user_message", "message": typed},
        {"type": "item_completed", "item": {"type": "FileChange", "changes": {"/a.py": {}}}},
        {"type": "item_completed", "item": {"type": "FileChange", "changes": {"/b": {}}, "status": "failed"}},
        {"type": "agent_message", "message": "Fixed."},
    ]
    append(path, [{"type": "event_msg", "payload": event} for event in events])
    assert read(codex, path) == [Turn("fix it", "Fixed.", ("/a.py",))]


def test_cursors_prompt_is_taken_from_its_tags_even_with_no_last_line_end(path):
    asked, answered, _ = cursor_turn("rename <b>it</b>", "Renamed.")
    call = {"type": "tool_use", "name": "StrReplace", "input": {"path": "a.py"}}
    path.write_text(lines([asked, {"role": "assistant", "message": {"content": [call]}}, answered]).strip())
    assert read(cursor, path) == [Turn("rename <b>it</b>", "Renamed.", ("a.py",))]


def test_vscode_gives_the_prompt_before_the_host_added_to_it(path):
    arguments = json.dumps({"replacements": [{"filePath": "/a.py"}, {"filePath": "/b.py"}]})
    append(
        path,
        [
            vscode_row("user.message", content="fix it", transformedContent="<rembric-memory>…"),
            vscode_row("user.message", content="a skill's body", source="skill-review"),
            vscode_row(
                "assistant.message",
                content="Editing.",
                toolRequests=[{"name": "multi_replace_string_in_file", "arguments": arguments}],
            ),
            vscode_row("assistant.message", content="A subagent's report", parentToolCallId="1"),
            vscode_row("assistant.message", content="Fixed.", toolRequests=[]),
            vscode_row("session.compaction_complete", summaryContent="<summary>It is fixed.</summary>"),
        ],
    )
    assert read(vscode, path) == [Turn("fix it", "Fixed.", ("/a.py", "/b.py"), MARCH), "It is fixed."]


def test_a_huge_row_is_passed_over_in_bounded_memory(path):
    append(
        path, [*claude_turn("before"), claude_row("user", "x" * 5 * rows.ROW_BYTES), *claude_turn("after")]
    )
    tracemalloc.start()
    entries = read(claude, path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert said(entries) == [("before", "Done."), ("after", "Done.")]
    assert peak < 3 * rows.ROW_BYTES


def test_a_missing_file_is_empty_and_a_shorter_one_is_read_afresh(path):
    assert read(claude, path) == []
    assert said(read(claude, append(path, claude_turn("again")), 10**6)) == [("again", "Done.")]


def test_a_mark_crlf_spaces_and_damaged_rows_do_not_matter(path):
    asked, answered = (json.dumps(row).encode() for row in claude_turn("café"))
    path.write_bytes(b"\r\n".join([b"\xef\xbb\xbf" + asked, b"", b"\xff{", b"[" * 9999, b"7", answered, b""]))
    assert said(read(claude, path)) == [("café", "Done.")]


WORDS = st.sampled_from(
    [
        "type",
        "role",
        "user",
        "assistant",
        "message",
        "content",
        "text",
        "data",
        "payload",
        "item",
        "timestamp",
        "event_msg",
        "item_completed",
        "name",
        "input",
        "path",
        "changes",
        "FileChange",
        "tool_use",
        "Write",
        "user.message",
        "assistant.message",
        "toolRequests",
        "compacted",
    ]
)
VALUES = st.recursive(
    WORDS | st.none() | st.floats() | st.integers(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(WORDS, VALUES, max_size=4), max_size=3))
def test_rows_of_any_shape_raise_nothing(path, shapes):
    path.write_text(lines(shapes))
    for host in (claude, codex, cursor, vscode):
        assert all(0 <= offset <= path.stat().st_size for _, offset in host.read_transcript(path, 0))
