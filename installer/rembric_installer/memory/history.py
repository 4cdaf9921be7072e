"""Importing past sessions: first a survey, from which the user chooses projects, then the reading."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice

from rembric_hooks.events import Turn
from rembric_hooks.intake import clean_answer, clean_turn
from rembric_hooks.limits import MEMORY_BYTES
from rembric_hooks.privacy import shorten, valid_text
from rembric_hooks.project import Project
from rembric_hooks.store import tombstones
from rembric_hooks.store.memories import COMPACTION_SUMMARY, has_forgotten
from rembric_hooks.store.merge import import_memories
from rembric_hooks.store.records import Kind, Memory, digest, make_id
from rembric_hooks.store.sessions import load_session
from rembric_hooks.store.turns import Conversation, merge_turns
from rembric_hooks.transcripts.turns import Entries
from rembric_hooks.unrecorded import off_until
from rembric_installer.memory.past import HOSTS, sessions_of
from rembric_installer.memory.past.base import READ_ERRORS, PastSession, Unreadable, reason_for
from rembric_installer.memory.workspace import Workspace

BATCH = 100  # turns in a transaction, for which a live session's hook may have to wait
DAY = 86400
CLOCK_SLACK = 5.0  # a host dates a prompt a little before its hook runs


@dataclass(frozen=True)
class Found:
    host: str
    session: PastSession
    project: Project


@dataclass
class Survey:
    since: float
    by_project: dict[str, list[Found]] = field(default_factory=dict)  # by key, the latest used first
    off: int = 0  # sessions left out because memory is off where they worked
    unreadable: list[Unreadable] = field(default_factory=list)


@dataclass
class Report:
    sessions: int = 0
    turns: int = 0  # only those that were new
    unreadable: list[Unreadable] = field(default_factory=list)
    damaged: int = 0  # sessions that had rows which could not be read; their other rows were


def survey(workspace: Workspace, hosts: Sequence[str] = HOSTS, since: float = 0.0) -> Survey:
    """Reads little more than where each session worked, and stores nothing."""
    if days := workspace.settings.history.keep_days:
        since = max(since, time.time() - days * DAY)
    result, found = Survey(since), []
    project_in = cache(lambda folder: workspace.project_in(folder, by_folder_alone=True))
    for host in hosts:
        for session in sessions_of(host, workspace.machine):
            if isinstance(session, Unreadable):
                result.unreadable.append(session)
            elif session.changed_at >= since:
                folder = valid_text(session.folder)
                if folder and not os.path.isabs(folder):
                    result.unreadable.append(Unreadable(session.path, "it worked on another kind of system"))
                elif project_in(folder).off_because:
                    result.off += 1
                else:
                    found.append(Found(host, replace(session, id=valid_text(session.id)), project_in(folder)))
    for each in sorted(found, key=lambda each: -each.session.changed_at):
        result.by_project.setdefault(each.project.key, []).append(each)
    return result


def import_sessions(
    workspace: Workspace, chosen: Iterable[Found], since: float, on_session: Callable[[Found], None]
) -> Report:
    """Each batch is committed with its place in the session, so a run that is stopped loses nothing."""
    report = Report()
    readings = [_Reading(workspace, found, since) for found in chosen]
    # What the hooks have seen goes first, so that its turns are not taken for a fork's.
    for reading in sorted(readings, key=lambda each: (not each.is_known, each.found.session.changed_at)):
        found = reading.found
        try:
            reading.run(report)
            report.sessions += 1
            report.damaged += reading.damaged
        except _UnreadableError as error:
            report.unreadable.append(Unreadable(found.session.path, str(error)))
        on_session(found)
    return report


class _UnreadableError(Exception):
    """Keeps a fault in a host's database apart from one in ours, which must end the run."""


class _Reading:
    def __init__(self, workspace: Workspace, found: Found, since: float) -> None:
        self._store, self.found, self._session, self._since = workspace.store, found, found.session, since
        self._live = load_session(self._store, found.host, found.session.id)
        self._off_until = off_until(workspace.machine.folders, found.host, found.session.id, by_choice=True)
        self.is_known = bool(self._live or self._off_until)
        row = (self._live and self._live.project_id) or workspace.writable_id(found.project)
        self._conversation = Conversation(row, found.host, found.session.id)
        self._source = digest(found.host, found.session.id, found.session.path)
        self.damaged = False

    def run(self, report: Report) -> None:
        session, stamp = self._session, f"{self._session.size} {self._session.changed_at}"
        sql = "SELECT read_to, finished FROM imported_sessions WHERE source = ? AND since <= ?"
        offset, finished = next(iter(self._store.query(sql, (self._source, self._since))), (0, ""))
        if finished == stamp:
            return
        entries, at, ended = self._entries(offset), session.changed_at, False
        while not ended:
            batch = list(islice(entries, BATCH))
            ended, offset = len(batch) < BATCH, batch[-1][1] if batch else offset
            turns = [entry for entry, _ in batch if isinstance(entry, Turn)]
            summaries = [entry for entry, _ in batch if isinstance(entry, str) and entry]
            at = turns[-1].at if turns else at
            mark = (self._source, self._since, offset, stamp if ended and not self.damaged else "")
            with self._store.transaction():
                wanted = [turn for turn in turns if self._is_own(turn) and self._is_wanted(turn)]
                added = merge_turns(self._store, self._conversation, wanted, undated_at=session.changed_at)
                if summaries and added:
                    self._add_summary(summaries[-1], at)
                self._store.execute("REPLACE INTO imported_sessions VALUES (?, ?, ?, ?)", mark)
            report.turns += added

    def _entries(self, offset: int) -> Entries:
        try:
            for entry, resume in self._session.read(offset, self._note_damage):
                yield clean_answer(entry) if isinstance(entry, str) else self._cleaned(entry), resume
        except READ_ERRORS as error:
            raise _UnreadableError(reason_for(error)) from error

    def _note_damage(self) -> None:
        self.damaged = True

    def _cleaned(self, turn: Turn) -> Turn:
        return clean_turn(replace(turn, files=self.found.project.relative(turn.files, self._session.folder)))

    def _is_own(self, turn: Turn) -> bool:
        """Not a fork's copy of a turn, which keeps the original's time."""
        if self._live and turn.at < self._live.state.forked_at:
            return False
        if not turn.at:
            return True
        row, host, session = vars(self._conversation).values()
        sql = (
            "INSERT INTO imported_turns VALUES (?, ?) ON CONFLICT DO UPDATE SET turn = turn RETURNING session"
        )
        own = digest(session)
        return bool(
            self._store.value(sql, (digest(row, host, turn.at, turn.prompt, turn.answer), own)) == own
        )

    def _is_wanted(self, turn: Turn) -> bool:
        if 0 < turn.at < self._since or turn.at < self._off_until:
            return False
        if not (live := self._live):
            return True
        recorded = not self._session.as_typed and live.started_at - CLOCK_SLACK <= turn.at <= live.seen_at
        return turn.at >= live.state.ignore_before and not recorded

    def _add_summary(self, text: str, at: float) -> None:
        """Not where the hooks kept their own, nor where it would retell what was forgotten or off."""
        row, host, session = vars(self._conversation).values()
        erased = has_forgotten(self._store, session) or tombstones.buried_at(
            self._store, tombstones.of_project(row)
        )
        if not (self.is_known or erased):
            content, kind = shorten(text, MEMORY_BYTES // 4 - 1), Kind.SUMMARY
            summary = Memory(content, row, make_id(host, session, text), kind, COMPACTION_SUMMARY)
            dated = replace(summary, host=host, session=session, created_at=at or self._session.changed_at)
            import_memories(self._store, [dated])
