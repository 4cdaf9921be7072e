"""Recording turns, live from the hooks and afterwards from transcripts, each of them once."""

import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rembric_hooks.events import Turn
from rembric_hooks.privacy import shorten
from rembric_hooks.store import index, tombstones
from rembric_hooks.store.database import Store
from rembric_hooks.store.records import ANSWER_MARK, LATEST_DATE, Kind, Memory, digest, make_id

# In characters, which at four bytes each still leave a turn within the size of a memory.
PROMPT_LENGTH = 4000
ANSWER_LENGTH = 8000
FILES_LENGTH = 3000
RECOGNISED_LENGTH = 500  # how much of a prompt tells it from another
PRUNE_BATCH = 200
MARKS = "SELECT * FROM turn_marks WHERE digest = ? ORDER BY in_transcript DESC, nth"


@dataclass(frozen=True)
class Conversation:
    """Whose turns they are. Their text must already have been through ``privacy.clean``."""

    project_id: int
    host: str
    session: str


def add_turn(store: Store, conversation: Conversation, turn: Turn) -> str:
    """Record a turn that a hook saw, and return its id."""
    key = _key(conversation, turn)
    with store.transaction():
        nth = _next_number(store, conversation, key)
        memory = _memory(conversation, turn, make_id(key, nth))
        store.execute("INSERT INTO turn_marks VALUES (?, ?, ?, 0)", (key, nth, memory.created_at))
        index.insert(store, [memory])
    return memory.id


def complete_turn(store: Store, memory_id: str, turn: Turn, *, overwrite: bool = True) -> None:
    """Give a recorded turn its answer and files. One that was forgotten meanwhile stays forgotten."""
    with store.transaction():
        for row in store.query("SELECT * FROM memories WHERE id = ? AND kind = 'turn'", (memory_id,)):
            old = Memory.from_row(row)
            prompt, answer = old.exchange
            answer = (turn.answer or answer) if overwrite else (answer or turn.answer)
            new = replace(old, content=_content(prompt, answer), files=_files((*old.files, *turn.files)))
            if new != old:
                index.rewrite(store, row["address"], new)


def merge_turns(
    store: Store, conversation: Conversation, turns: Sequence[Turn], *, undated_at: float = 0.0
) -> int:
    """Add those turns of a transcript, or of a piece of one, that are new, and return how many.

    Turns that carry no time are dated ``undated_at``, else now. Several calls may share one transaction.
    """
    by_prompt: dict[bytes, dict[int, Turn]] = {}
    new: dict[int, Memory] = {}
    with store.transaction():
        erased = tombstones.of_session(conversation.session), tombstones.of_project(conversation.project_id)
        erased_at = tombstones.buried_at(store, *erased)
        for position, turn in enumerate(turns):
            if turn.prompt.strip() and not (erased_at and (turn.at or undated_at) <= erased_at):
                by_prompt.setdefault(_key(conversation, turn), {})[position] = turn
        for key, alike in by_prompt.items():
            marks = store.query(MARKS, (key,))
            _drop_recorded(store, marks, alike)
            first = max((mark["nth"] + 1 for mark in marks), default=0)
            for nth, (position, turn) in enumerate(alike.items(), first):
                store.execute("INSERT INTO turn_marks VALUES (?, ?, ?, 1)", (key, nth, turn.at))
                if not _is_taken(store, conversation, memory_id := make_id(key, nth)):
                    new[position] = _memory(conversation, turn, memory_id, undated_at)
        index.insert(store, [new[position] for position in sorted(new)])
    return len(new)


def prune_turns(store: Store, before: float) -> bool:
    """Delete a batch of the turns older than that. True if more may be left."""
    sql = """SELECT address FROM projects CROSS JOIN memories
        ON project_id = projects.id AND kind = 'turn' AND created_at < ? LIMIT ?"""
    if not store.query(sql, (before, 1)):
        return False
    with store.transaction():
        old = [row[0] for row in store.query(sql, (before, PRUNE_BATCH))]
        index.delete(store, old)
    return len(old) == PRUNE_BATCH


def _drop_recorded(store: Store, marks: list[sqlite3.Row], alike: dict[int, Turn]) -> None:
    """Pair the turns that have one prompt with its marks, leaving in ``alike`` those that have none."""
    times = {turn.at for turn in alike.values()}
    for key, nth, at, in_transcript in marks:
        if not alike or (in_transcript and at not in times):
            continue
        memory_id = make_id(key, nth)
        if not in_transcript:
            # A hook's clock and a transcript's differ, so the nearest is taken, and known exactly hereafter.
            position = min(alike, key=lambda each: abs(alike[each].at - at))
            sql = "UPDATE turn_marks SET at = ?, in_transcript = 1 WHERE digest = ? AND nth = ?"
            store.execute(sql, (alike[position].at, key, nth))
        else:
            # With no times, only the answer tells a repeated prompt from a repeated reading.
            answer = "" if at else _answer_of(store, memory_id)
            same = (each for each, turn in alike.items() if turn.at == at and _agree(answer, turn.answer))
            if (position := next(same, -1)) < 0:
                continue
        complete_turn(store, memory_id, alike.pop(position), overwrite=bool(in_transcript))


def _answer_of(store: Store, memory_id: str) -> str:
    content: str = store.value("SELECT content FROM memories WHERE id = ?", (memory_id,)) or ""
    return content.partition(ANSWER_MARK)[2]


def _agree(recorded: str, read: str) -> bool:
    return not read or recorded[:RECOGNISED_LENGTH] in read


def _next_number(store: Store, conversation: Conversation, key: bytes) -> int:
    nth: int = store.value("SELECT coalesce(max(nth) + 1, 0) FROM turn_marks WHERE digest = ?", (key,))
    while _is_taken(store, conversation, make_id(key, nth)):
        nth += 1
    return nth


def _is_taken(store: Store, conversation: Conversation, memory_id: str) -> bool:
    """A turn that came in another machine's export has an id, but no mark."""
    sql = "SELECT 1 FROM memories WHERE id = ? UNION ALL SELECT 1 FROM tombstones WHERE digest = ?"
    return bool(store.query(sql, (memory_id, tombstones.of_id(memory_id, conversation.project_id))))


def _key(conversation: Conversation, turn: Turn) -> bytes:
    start = "".join(turn.prompt[: 4 * RECOGNISED_LENGTH].split())[:RECOGNISED_LENGTH]
    return digest(conversation.host, conversation.session, start)


def _memory(conversation: Conversation, turn: Turn, memory_id: str, undated_at: float = 0.0) -> Memory:
    return Memory(
        _content(turn.prompt, turn.answer),
        id=memory_id,
        kind=Kind.TURN,
        type="turn",
        files=_files(turn.files),
        created_at=turn.at if 0 < turn.at < LATEST_DATE else undated_at or time.time(),
        **vars(conversation),
    )


def _content(prompt: str, answer: str) -> str:
    prompt = shorten(prompt.strip(), PROMPT_LENGTH).replace(ANSWER_MARK, "\n " + ANSWER_MARK[1:])
    answer = shorten(answer.strip(), ANSWER_LENGTH)
    return prompt + ANSWER_MARK + answer if answer else prompt


def _files(files: Sequence[str]) -> tuple[str, ...]:
    length = 0
    return tuple(path for path in dict.fromkeys(files) if (length := length + len(path)) <= FILES_LENGTH)
