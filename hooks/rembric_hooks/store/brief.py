"""What a new context should know: where work left off, what is unfinished, and what stands."""

from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from rembric_hooks.store import index
from rembric_hooks.store.database import Store
from rembric_hooks.store.memories import load_memories, session_summary
from rembric_hooks.store.passages import left_open, opening, settled
from rembric_hooks.store.records import Kind, Memory, Status
from rembric_hooks.store.terms import terms
from rembric_hooks.store.turns import Conversation
from rembric_hooks.store.vocabulary import SPECIFIC, weight_of

SESSIONS, STANDING, TOLD = 3, 8, 4
LOOK_BACK = 600  # turns; sessions that ended before so many others are not the last ones
LINE = 180
SUBSTANTIAL = 80


@dataclass(frozen=True)
class Item:
    memory: Memory
    label: str
    text: str

    @property
    def is_partial(self) -> bool:
        """Whether so much is left out that a prompt may yet need another passage."""
        return len(self.memory.content) - len(self.text) > LINE


def brief(store: Store, conversation: Conversation, *, compacted: bool = False) -> list[Item]:
    """The most important first, since the end may not fit."""
    own = _established(store, conversation) if compacted else []
    latest, *earlier = [
        _left_off(store, each, "last session") for each in last_sessions(store, conversation)
    ] or [[]]
    standing = _standing(store, conversation.project_id)
    older = [replace(items[0], label="earlier session") for items in earlier if items]
    ordered = (*own, *latest, *standing[:4], *older[:1], *standing[4:], *older[1:])
    items: dict[str, Item] = {}
    for item in ordered:
        items.setdefault(item.memory.id, item)
    return list({item.text: item for item in items.values()}.values())


def last_sessions(store: Store, current: Conversation, most: int = SESSIONS) -> list[Conversation]:
    """The project's other sessions, the one that was active last first."""
    recent = """SELECT * FROM (SELECT host, session, created_at FROM memories
        WHERE project_id = :project_id AND kind = '{}' ORDER BY created_at DESC LIMIT {})"""
    sql = f"""SELECT host, session FROM ({recent.format(Kind.TURN, LOOK_BACK)}
            UNION ALL {recent.format(Kind.SUMMARY, 2 * most + 2)})
        WHERE (host, session) != (:host, :session)
        GROUP BY 1, 2 ORDER BY max(created_at) DESC LIMIT {most:d}"""
    return [Conversation(current.project_id, *row) for row in store.query(sql, vars(current))]


def _left_off(store: Store, conversation: Conversation, label: str) -> list[Item]:
    summary = session_summary(store, **vars(conversation))
    turn = max(_latest(store, conversation, Kind.TURN, 3), key=_is_substantial, default=None)
    items = [Item(summary, label, _with_open_work(summary.content, 2 * LINE))] if summary else []
    if turn and not (summary and summary.created_at >= turn.created_at):
        items.append(_turn(turn, label))
    return items


def _is_substantial(turn: Memory) -> bool:
    """Which a thank-you, or "push it", is not."""
    return len(turn.content) >= SUBSTANTIAL or SPECIFIC in map(weight_of, terms(turn.exchange[0]))


def _turn(turn: Memory, label: str) -> Item:
    prompt, answer = turn.exchange
    outcome = f"Answer: {_with_open_work(answer, LINE)}" if answer else "(not answered)"
    return Item(turn, label, f"{_gist(prompt)} {outcome}".strip())


def _with_open_work(text: str, length: int) -> str:
    unfinished = left_open(text)
    if not unfinished or len(text) <= length:
        return opening(text, length)
    return f"{opening(text[: -len(unfinished)], length * 2 // 3)} {opening(unfinished, LINE)}".strip()


def _established(store: Store, conversation: Conversation) -> list[Item]:
    saved = [_saved(each) for each in _latest(store, conversation, Kind.SAVED, 4)]
    first, last = index.thread_range(store, conversation.project_id, conversation.host, conversation.session)
    # The first turn mostly sets the goal.
    turns = [*load_memories(store, [first]), *_latest(store, conversation, Kind.TURN, 3)]
    said = [
        _turn(turn, "this session")
        for turn in turns
        if turn.status == Status.ACTIVE and _is_substantial(turn)
    ]
    return [*_left_off(store, conversation, "this session"), *saved, *_told(store, first, last), *said]


def _standing(store: Store, project_id: int) -> list[Item]:
    """Some of each sort, so that many of one do not crowd out the others."""
    newest = f"""SELECT * FROM memories INDEXED BY {{}} WHERE kind = 'memory' AND status = 'active' AND {{}}
        ORDER BY created_at DESC LIMIT {STANDING}"""
    by_type = newest.format("memories_by_type", "type = ? AND project_id = ?")
    user = f"""SELECT * FROM memories WHERE address < {1 << index.SHELF_BITS} AND status = 'active'
        ORDER BY address DESC LIMIT {STANDING}"""
    sorts = [
        store.query(by_type, ("project", project_id)),
        store.query(user),
        *(store.query(by_type, (each, project_id)) for each in ("feedback", "procedural", "reference")),
    ]
    rows = [row for row in chain.from_iterable(zip_longest(*sorts)) if row][:STANDING]
    saved = [_saved(Memory.from_row(row)) for row in rows]
    told = _told(store, *index.occupied_range(store, project_id))
    return [*saved[:3], *told[:1], *saved[3:], *told[1:]][:STANDING]


def _saved(memory: Memory) -> Item:
    label = {"project": "decision", "user": "preference"}.get(memory.type, memory.type)
    titled = memory.title and len(memory.content) > LINE and not memory.content.startswith(memory.title)
    return Item(
        memory, label, opening(f"{memory.title}: {memory.content}" if titled else memory.content, LINE)
    )


def _told(store: Store, first: int, last: int) -> list[Item]:
    """What the user settled in plain words, whether or not the model saved it."""
    # Addresses follow the order of arrival, which an import of older sessions upsets.
    sql = f"""SELECT * FROM memories WHERE status = 'active' AND address IN (
            SELECT rowid FROM memory_index WHERE memory_index MATCH ? AND rowid BETWEEN ? AND ?
            ORDER BY rowid DESC LIMIT {10 * TOLD}
        ) ORDER BY created_at DESC LIMIT {TOLD}"""
    turns = map(Memory.from_row, store.query(sql, (f'"{index.TOLD}"', first, last)))
    return [Item(turn, "user said", _gist(turn.exchange[0])) for turn in turns]


def _gist(prompt: str) -> str:
    """A short prompt whole; of a long one, what it settles if anything."""
    return opening(" ".join(settled(prompt) if len(prompt) > LINE else ()) or prompt, LINE)


def _latest(store: Store, conversation: Conversation, kind: Kind, most: int) -> list[Memory]:
    sql = """SELECT * FROM memories INDEXED BY memories_by_session WHERE session = :session AND session != ''
        AND host = :host AND project_id = :project_id AND kind = :kind AND status = 'active'
        ORDER BY address DESC LIMIT :most"""
    return list(map(Memory.from_row, store.query(sql, vars(conversation) | {"kind": kind, "most": most})))
