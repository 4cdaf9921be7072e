"""What each memory tool does in the embedded store, with results in Rembric's shapes."""

from dataclasses import replace
from datetime import UTC, datetime

from rembric_hooks.events import Json
from rembric_hooks.mcp.arguments import invalid
from rembric_hooks.mcp.provider import ToolError
from rembric_hooks.mcp.upstream import Caller
from rembric_hooks.privacy import shorten
from rembric_hooks.store import memories
from rembric_hooks.store.brief import last_sessions
from rembric_hooks.store.database import Store
from rembric_hooks.store.projects import project_id
from rembric_hooks.store.records import Filter, Kind, Memory, Status
from rembric_hooks.store.search import search
from rembric_hooks.store.sessions import load_session
from rembric_hooks.store.turns import Conversation

# In characters. ``memory.get_batch`` gives the whole text.
SNIPPET_LENGTH = 350
RESULT_LENGTH = 1500
RELEVANT = 5


def run_tool(store: Store, caller: Caller, name: str, arguments: Json) -> Json:
    def run() -> Json:
        tools = MemoryTools(store, caller)
        try:
            result: Json = getattr(tools, name.removeprefix("memory."))(arguments)
        except memories.BadMemoryError as error:
            raise invalid(str(error)) from None
        return result

    if not caller.environ.get("REMBRIC_PROBE"):
        return run()
    with store.transaction():
        result = run()
        store.connection.rollback()
    return result


class MemoryTools:
    def __init__(self, store: Store, caller: Caller) -> None:
        self._store = store
        self._caller = caller
        self._project = caller.project_id or project_id(store, caller.project)

    def save(self, arguments: Json) -> Json:
        memory = Memory(
            arguments["content"],
            self._project,
            type=arguments.get("type", "project"),
            title=arguments.get("title", ""),
            tags=tuple(arguments.get("tags", ())),
            topic_key=arguments.get("topic_key", ""),
            host=self._caller.host,
            session=self._session_id(arguments),
        )
        saved = memories.save_memory(self._store, memory)
        return {
            "id": saved.id,
            "status": saved.status,
            "createdAt": _iso(saved.created_at),
            "project": self._caller.project.name,
            "candidates": [],
            "judgmentRequired": False,
        }

    def search(self, arguments: Json) -> Json:
        where = Filter(
            self._project,
            type=arguments.get("type", ""),
            tag=arguments.get("tag", ""),
            topic_key=arguments.get("topic_key", ""),
            status=Status(arguments.get("status", "active")),
        )
        query = arguments.get("query", "")
        hits = search(self._store, query, where, limit=arguments["limit"], offset=arguments["offset"])
        return {"count": len(hits), "memories": [_row(hit.memory, RESULT_LENGTH) for hit in hits]}

    def context(self, arguments: Json) -> Json:
        where = Filter(self._project, status=None if arguments.get("includeArchived") else Status.ACTIVE)
        turns = self._latest(replace(where, kind=Kind.TURN), arguments["prompts"])
        nobody = Conversation(self._project, "-", "")  # leaves no session out, not even the caller's
        sessions = last_sessions(self._store, nobody, arguments["sessions"])
        saved = self._latest(replace(where, kind=Kind.SAVED, with_user=True), arguments["memories"])
        hits = search(self._store, arguments["focus"], where, limit=RELEVANT) if "focus" in arguments else []
        return {
            "scope": "project",
            "project": self._caller.project.name,
            "recentSessions": [self._session(each) for each in sessions],
            "recentPrompts": [_prompt(turn) for turn in turns],
            "recentMemories": [_brief(memory) for memory in saved],
            "relevantMemories": [_brief(hit.memory) | {"via": "ranked"} for hit in hits],
        }

    def session_summary(self, arguments: Json) -> Json:
        session, title = self._session_id(arguments), arguments.get("title", "")
        saved = memories.save_summary(
            self._store, self._project, self._caller.host, session, arguments["summary"], title=title
        )
        return {
            "ok": True,
            "sessionId": session or None,
            "summary": saved.content,
            "title": saved.title or None,
            "summaryFinal": True,
            "titleFinal": bool(title),
            "applied": True,
        }

    def get_batch(self, arguments: Json) -> Json:
        ids = list(dict.fromkeys(arguments.get("ids", ())))
        if bool(ids) == ("from" in arguments):
            raise invalid("give either ids or from")
        start, end = arguments["offset"], arguments["offset"] + arguments["limit"]
        if ids:
            total, ids = len(ids), ids[start:end]
            found = memories.get_memories(self._store, ids, self._project)
            if ids and not found:
                raise _not_found()
        else:
            since, until = _time(arguments, "from"), _time(arguments, "to")
            where = Filter(self._project, kind=Kind.SAVED, since=since, until=until)
            total = memories.count_memories(self._store, where)
            found = memories.list_memories(self._store, where, limit=end - start, offset=start)
        missing = [each for each in ids if all(memory.id != each for memory in found)]
        return {
            "memories": [_row(memory, len(memory.content)) for memory in found],
            "errors": [{"id": each, "code": "not_found", "message": str(_not_found())} for each in missing],
            "total": total,
            "nextOffset": end if end < total else None,
        }

    def archive(self, arguments: Json) -> Json:
        if not memories.archive_memory(self._store, arguments["id"], self._project):
            raise _not_found()
        return {"ok": True, "id": arguments["id"], "status": Status.ARCHIVED}

    def _session_id(self, arguments: Json) -> str:
        """The model's word counts only where we cannot tell, and only for a session that exists."""
        stated = arguments.get("sessionId", "")
        is_known = stated and load_session(self._store, self._caller.host, stated)
        return self._caller.session_id or (stated if is_known else "")

    def _latest(self, where: Filter, limit: int) -> list[Memory]:
        return memories.list_memories(self._store, where, limit=limit)

    def _session(self, conversation: Conversation) -> Json:
        # Told from what it left, since an imported session is not in the hooks' table.
        host, session = conversation.host, conversation.session
        summary = memories.session_summary(self._store, self._project, host, session)
        last = summary or self._latest(Filter(self._project, host=host, session=session, status=None), 1)[0]
        live = load_session(self._store, host, session)
        return {
            "id": session or None,
            "agent": host,
            "startedAt": _iso(live.started_at if live else last.created_at),
            "endedAt": _iso(live.ended_at) if live and live.ended_at else None,
            "status": "active" if live and not live.ended_at else "ended",
            "title": last.headline,
            "summary": summary and shorten(summary.content, RESULT_LENGTH),
            "summaryId": summary and summary.id,
        }


def _not_found() -> ToolError:
    return ToolError("not_found", "this project has no memory with that id")


def _common(memory: Memory) -> Json:
    return {
        "id": memory.id,
        "type": memory.type,
        "title": memory.headline,
        "status": memory.status,
        "createdAt": _iso(memory.created_at),
        "topicKey": memory.topic_key or None,
    }


def _row(memory: Memory, length: int) -> Json:
    cut = {"truncated": True} if len(memory.content) > length else {}
    files = {"files": memory.files} if memory.files else {}
    content = shorten(memory.content, length)
    return (
        _common(memory)
        | {"content": content, "tags": memory.tags, "agent": memory.host or None}
        | files
        | cut
    )


def _brief(memory: Memory) -> Json:
    return _common(memory) | {"snippet": shorten(memory.content, SNIPPET_LENGTH)}


def _prompt(turn: Memory) -> Json:
    content = shorten(turn.exchange[0], SNIPPET_LENGTH)
    return {"id": turn.id, "content": content, "agent": turn.host, "createdAt": _iso(turn.created_at)}


def _iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _time(arguments: Json, name: str) -> float:
    try:
        return datetime.fromisoformat(arguments[name]).timestamp() if name in arguments else 0.0
    except (ValueError, OverflowError, OSError):
        raise invalid(f"{name} must be an ISO 8601 date or time, such as 2027-01-31T09:00:00Z") from None
