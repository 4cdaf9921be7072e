"""A memory, and the filter that picks some out."""

import json
import os
import sqlite3
from dataclasses import dataclass
from enum import StrEnum
from hashlib import blake2b
from typing import Any, Self

TYPES = ("user", "feedback", "project", "reference", "procedural")
ANSWER_MARK = "\n\nAnswer: "  # in a turn's content, between the prompt and the answer
ID_LETTERS = "23456789abcdefghjkmnpqrstuvwxyz"  # none that is easily taken for another
ID_LENGTH = 10
LATEST_DATE = 253_370_000_000  # in the year 9998, the last that every time zone can show


class Kind(StrEnum):
    SAVED = "memory"
    TURN = "turn"
    SUMMARY = "summary"


class Status(StrEnum):
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    ARCHIVED = "archived"


@dataclass(frozen=True)
class Memory:
    """An empty ``id`` or ``created_at`` is filled in when it is stored."""

    content: str
    project_id: int
    id: str = ""
    kind: Kind = Kind.SAVED
    type: str = "project"  # one of TYPES; else "turn", or for a summary "summary" or "compaction"
    title: str = ""
    tags: tuple[str, ...] = ()
    topic_key: str = ""
    status: Status = Status.ACTIVE
    host: str = ""
    session: str = ""
    files: tuple[str, ...] = ()
    created_at: float = 0.0

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> Self:
        plain = ("content", "project_id", "id", "type", "title", "topic_key", "host", "session", "created_at")
        return cls(
            kind=Kind(row["kind"]),
            status=Status(row["status"]),
            tags=tuple(json.loads(row["tags"])),
            files=tuple(json.loads(row["files"])),
            **{name: row[name] for name in plain},
        )

    @property
    def headline(self) -> str:
        """The title, else the start of the content, on one line."""
        return self.title or " ".join(self.exchange[0][:400].split())[:100] or self.exchange[1][:100]

    @property
    def exchange(self) -> tuple[str, str]:
        """A turn's prompt and answer. Anything else is all prompt."""
        if self.kind != Kind.TURN:
            return self.content, ""
        prompt, _, answer = self.content.partition(ANSWER_MARK)
        return prompt, answer


@dataclass(frozen=True)
class Filter:
    """An empty field lets everything through."""

    project_id: int | None = None
    with_user: bool = False  # also the ``user`` memories of other projects; a search always has them
    kind: Kind | None = None
    type: str = ""
    tag: str = ""
    topic_key: str = ""
    status: Status | None = Status.ACTIVE
    host: str = ""
    session: str = ""
    since: float = 0.0
    until: float = 0.0  # exclusive
    containing: str = ""
    not_pushed_to: str = ""

    def sql(self) -> tuple[str, dict[str, Any]]:
        """A condition on ``memories``, and its parameters."""
        in_project = "project_id = :project_id"
        conditions = {
            "project_id": f"({in_project} OR kind = 'memory' AND type = 'user')"
            if self.with_user
            else in_project,
            # The repeated conditions let SQLite see that a partial index applies.
            "kind": f"kind = '{Kind(self.kind)}'" if self.kind else "",
            "topic_key": "topic_key = :topic_key AND topic_key != ''",
            "session": "session = :session AND session != ''",
            "type": "type = :type",
            "tag": "EXISTS (SELECT 1 FROM json_each(tags) WHERE value = :tag COLLATE NOCASE)",
            "status": "status = :status",
            "host": "host = :host",
            "since": "created_at >= :since",
            "until": "created_at < :until",
            "containing": "instr(lower(content), lower(:containing))",
            "not_pushed_to": "address NOT IN (SELECT address FROM pushed WHERE server = :not_pushed_to)",
        }
        values = {
            name: value.encode(errors="replace").decode() if isinstance(value, str) else value
            for name, value in vars(self).items()
        }
        used = (sql for name, sql in conditions.items() if values[name])
        # A project that has no row yet may be asked for as 0, and must not stand for all of them.
        unknown_project = [conditions["project_id"]] if self.project_id == 0 else []
        return " AND ".join([*used, *unknown_project]) or "1", values


def digest(*parts: object) -> bytes:
    return blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=ID_LENGTH).digest()


def make_id(*parts: object) -> str:
    """The same id for the same parts, on any machine; with none, a random one."""
    source = digest(*parts) if parts else os.urandom(ID_LENGTH)
    return "".join([ID_LETTERS[byte % len(ID_LETTERS)] for byte in source])
