"""Applies one request's events to their session, in one transaction and only once."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from rembric_hooks.backends.base import Scope
from rembric_hooks.events import Event, EventName, Reply, Request
from rembric_hooks.frame import frame_advice
from rembric_hooks.handlers import context, turn
from rembric_hooks.handlers.exchange import Exchange, Lookups
from rembric_hooks.handlers.snapshot import request_reading
from rembric_hooks.intake import Intake
from rembric_hooks.problems import log_bug, raise_notice, take_notices
from rembric_hooks.project import NOT_OPTED_IN, Project, resolve_project
from rembric_hooks.resources import Opened, Resources
from rembric_hooks.steering import STEERING, steering
from rembric_hooks.store import injections, projects
from rembric_hooks.store.database import is_corrupt, is_unavailable
from rembric_hooks.store.sessions import OFF_PROJECT, Session, load_session, save_session
from rembric_hooks.unrecorded import mark_off, off_until

HANDLERS: dict[EventName, Callable[[Exchange], None]] = {
    EventName.SESSION_START: context.session_start,
    EventName.PROMPT: turn.prompt,
    EventName.TOOL: turn.tool_used,
    EventName.PRE_COMPACT: context.pre_compact,
    EventName.POST_COMPACT: context.post_compact,
    EventName.STOP: turn.stop,
    EventName.SESSION_END: turn.session_end,
}
OPENING_EVENTS = (EventName.SESSION_START, EventName.PROMPT)
PROMPT_ROW_SECONDS = 2.0  # a host may date a prompt in its transcript after the hook has run


@dataclass
class Dispatch:
    resources: Resources
    request: Request
    intake: Intake
    live: bool = True  # False for an event replayed later, whose reply nobody reads

    def __post_init__(self) -> None:
        self._at = int(self.request.id.partition("-")[0], 16) / 1e9
        self._events = [
            event for event in self.intake.events if event.name is EventName.TOOL or not event.subagent
        ]

    @cached_property
    def _opened(self) -> Opened:
        return self.resources.open()

    def project(self) -> Project | None:
        """None when there is nothing to do: memory is off here, or the events concern no session of ours."""
        if not self._events:
            return None
        first = self._events[0]
        session = self._known_session(first) if first.subagent or not first.folder else None
        if session and session.project_id == OFF_PROJECT:
            return None
        if session is None and (first.subagent or not (first.folder or first.name in OPENING_EVENTS)):
            return None
        folder = session.folder if session else first.folder
        project = resolve_project(folder, self.request.environ, self.resources.settings.projects)
        if project.off_because:
            self._keep_off_the_record(first, project)
            return None
        return project

    def run(self, project: Project) -> str:
        """Returns what the hook prints."""
        store = self._opened.services.store
        project_id = projects.project_id(store, project)
        lookups = self._look_up(project, project_id)
        with store.transaction():
            if (output := injections.applied_output(store, self.request.id)) is not None:
                return output
            exchanges = [self._apply(event, project, project_id, lookups) for event in self._events]
            output = self.intake.dialect.render(self.intake.name, self._reply(exchanges))
            injections.mark_applied(store, self.request.id, output)
        return output

    def _known_session(self, event: Event) -> Session | None:
        if not self.resources.has_store():
            return None
        return load_session(self._opened.services.store, self.intake.dialect.host, event.session_id)

    def _keep_off_the_record(self, event: Event, project: Project) -> None:
        host, pid, now = self.intake.dialect.host, self.request.host_pid, time.time()
        until = now + PROMPT_ROW_SECONDS * (self.intake.name is EventName.PROMPT)
        by_default = project.off_because == NOT_OPTED_IN
        mark_off(self.resources.folders, host, event.session_id, until, by_default=by_default)
        if not self.resources.has_store():
            return
        with suppress(sqlite3.DatabaseError), (store := self._opened.services.store).transaction():
            if session := self._known_session(event):
                session.project_id, session.state.prompt = OFF_PROJECT, ""
                save_session(store, session)
            # Else the host's MCP server would take another of its sessions for the live one.
            save_session(store, Session(host, f"off-{pid}", OFF_PROJECT, "", pid, now, now))

    def _exchange(self, event: Event, project: Project, project_id: int) -> tuple[Exchange, bool]:
        """Also says whether the session is new, or had ended."""
        dialect, request, at = self.intake.dialect, self.request, self._at
        known = self._known_session(event)
        session = known or Session(
            dialect.host, event.session_id, project_id, event.folder, request.host_pid, at, at
        )
        session.project_id, session.seen_at = project_id, at
        if not event.subagent:
            session.folder, session.host_pid = event.folder or session.folder, request.host_pid
        off = off_until(self.resources.folders, session.host, session.id)
        if off > session.state.off_until:
            session.state.off_until, session.state.turn_id, session.state.prompt = off, "", ""
        scope = Scope(session, project, request.environ)
        can_inject = self.live and self.intake.name in dialect.injects and event.name in dialect.injects
        _, backend, registry = self._opened
        if self.live and event.name in OPENING_EVENTS:
            session.extras[STEERING] = steering(request.environ, backend.manifest, registry.manifest)
        exchange = Exchange(request.id, at, event, dialect, scope, backend, registry, can_inject)
        return exchange, known is None or (session.ended_at is not None and event.name in OPENING_EVENTS)

    def _look_up(self, project: Project, project_id: int) -> Lookups:
        for event in self._events:
            if event.name is EventName.PROMPT and self.live:
                exchange, _ = self._exchange(event, project, project_id)
                try:
                    lookups = turn.look_up(exchange)
                except Exception as error:  # the prompt is still recorded
                    if is_unavailable(error) or is_corrupt(error):
                        raise
                    log_bug(self.resources.folders, error)
                    break
                # An earlier event of this request may start a new context, which this brief knows nothing of.
                return lookups if len(self._events) == 1 else replace(lookups, brief=None)
        return Lookups()

    def _apply(self, event: Event, project: Project, project_id: int, lookups: Lookups) -> Exchange:
        store = self._opened.services.store
        exchange, starting = self._exchange(event, project, project_id)
        exchange.lookups, scope = lookups, exchange.scope
        if starting or event.name is EventName.SESSION_START:
            scope.session.ended_at = None
            self._warn_about(project)
            exchange.backend.session_started(scope)
        HANDLERS[event.name](exchange)
        save_session(store, scope.session)
        if exchange.transcript_due and event.transcript:
            request_reading(store, scope, event.transcript)
        if exchange.injections:
            injections.record_injections(store, exchange.injections)
        injections.mark_seen(store, scope.session.host, event.name, self._at)
        return exchange

    def _warn_about(self, project: Project) -> None:
        folders, store = self.resources.folders, self._opened.services.store
        if project.fault:
            raise_notice(folders, f"bad-slug:{project.key}", f"{project.fault}. It is being ignored.")
        if self._opened.backend.manifest.get("embedded") and projects.needs_confirming(store, project):
            message = (
                f"{project.marker} names {project.slug}, a project that this repository has not used, so "
                "its memories stay out. To share them, run `rembric-memory project confirm` here."
            )
            raise_notice(folders, f"unconfirmed-project:{project.own_keys[0]}/{project.slug}", message)

    def _reply(self, exchanges: list[Exchange]) -> Reply:
        last = exchanges[-1]
        reply = Reply("\n".join(text for exchange in exchanges for text in exchange.context if text))
        if last.can_inject and last.event.name in OPENING_EVENTS:
            reply = replace(reply, standing=last.state.standing_brief)
        if self.live and not last.event.subagent:
            reply = with_notices(reply, self.intake, lambda: take_notices(self.resources.folders))
        return reply


def with_notices(reply: Reply, intake: Intake, take: Callable[[], list[str]]) -> Reply:
    """Adds what the user should be told. In a host with no channel to them, the model is asked to."""
    dialect = intake.dialect
    if intake.name not in (dialect.notifies or dialect.injects.intersection(OPENING_EVENTS)):
        return reply
    notice = "\n".join(f"rembric: {message}" for message in take())
    if dialect.notifies or not notice:
        return replace(reply, notice=notice)
    relayed = frame_advice(["Pass this on to the user, once:", notice])
    return replace(reply, context="\n".join(filter(None, (reply.context, relayed))))
