"""A request in, the hook's output out, whatever goes wrong. The worker and a lone client share this."""

import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from rembric_hooks.backends.base import Backend, Registry
from rembric_hooks.dialects import dialect_for
from rembric_hooks.dialects.base import PayloadError
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Reply, Request
from rembric_hooks.folders import Folders
from rembric_hooks.handlers.dispatch import Dispatch, with_notices
from rembric_hooks.handlers.snapshot import read_due_transcripts
from rembric_hooks.intake import Intake, event_name, take_in
from rembric_hooks.problems import clear_notice, log_bug, log_problem, raise_notice, take_notices
from rembric_hooks.resources import Resources
from rembric_hooks.settings import SettingsError
from rembric_hooks.spool import spool, spooled, spooled_paths
from rembric_hooks.store import injections
from rembric_hooks.store.database import is_corrupt, is_unavailable

PRUNE_SECONDS = 120
LOCKED_RETRY_SECONDS = 2.0
ENVIRONMENT_ERRORS = (RembricError, OSError, sqlite3.Error)


class HookService:
    def __init__(
        self, folders: Folders, environ: Mapping[str, str], give_way: Callable[[], None] = lambda: None
    ) -> None:
        self._folders = folders
        self._resources = Resources(folders)
        self._give_way = give_way
        self._environ = environ  # the latest hook's
        self._pruned_at = 0.0
        self._unwritten: list[str] = []  # notices that could not be written either
        self._failing = True
        # Each runs on a thread of its own, so that one hung server holds up nothing else.
        self.chores = [
            self._chore(self._tidy),
            self._chore(lambda: self._tend(self._resources.open().backend)),
            self._chore(lambda: self._tend(self._resources.open().registry)),
        ]

    def answer(self, request: Request) -> bytes:
        try:
            output = self._output(request, take_in(request, self._folders))
        except Exception as error:
            if isinstance(error, PayloadError):
                log_problem(self._folders, "payload", f"{request.host} {request.event}: {error}")
            else:
                log_bug(self._folders, error)
            output = ""
            with suppress(PayloadError):
                output = dialect_for(request.host).render(event_name(request), Reply())
        return output.encode(errors="replace")

    def catch_up(self) -> None:
        """Apply the events that wait in the spool."""
        self._resources.refresh()
        self._replay_spool()

    def close(self) -> None:
        self._resources.close()

    def _output(self, request: Request, intake: Intake) -> str:
        self._environ = request.environ
        try:
            output = self._commit(request, intake)
        except SettingsError as error:
            return self._failure(intake, "settings", f"Memory is paused until this is mended: {error}")
        except (RembricError, OSError, sqlite3.OperationalError) as error:
            self._failing = True
            message = f"This session is not being remembered: {error}. Run `rembric-install --doctor`."
            return self._failure(intake, "unwritable", message)
        if output is not None and self._failing:
            self._failing = False
            clear_notice(self._folders, "unwritable")
            while self._unwritten:
                raise_notice(self._folders, "lost-events", self._unwritten.pop())
        return intake.dialect.render(intake.name, Reply()) if output is None else output

    def _commit(self, request: Request, intake: Intake, *, retry: bool = True) -> str | None:
        resources = self._resources
        dispatch = Dispatch(resources, request, intake)
        try:
            self.catch_up()
            project = dispatch.project()
            return dispatch.run(project) if project else None
        except sqlite3.DatabaseError as error:
            if is_unavailable(error):
                if Dispatch(resources, request, intake).project():
                    spool(self._folders, request, intake)
                return None
            if not (retry and is_corrupt(error)):
                raise
            resources.set_store_aside()
            return self._commit(request, intake, retry=False)

    def _failure(self, intake: Intake, key: str, message: str) -> str:
        if not raise_notice(self._folders, key, message):
            self._unwritten = [message]

        def take() -> list[str]:
            unwritten, self._unwritten = self._unwritten, []
            return take_notices(self._folders) + unwritten

        return intake.dialect.render(intake.name, with_notices(Reply(), intake, take))

    def _replay_spool(self) -> None:
        for path, request, intake in spooled(self._folders, self._environ):
            try:
                dispatch = Dispatch(self._resources, request, intake, live=False)
                if project := dispatch.project():
                    dispatch.run(project)
            except ENVIRONMENT_ERRORS:
                raise
            except Exception as error:  # it would fail again, and hold up every later event
                log_bug(self._folders, error)
            path.unlink(missing_ok=True)

    def _tend(self, remote: Backend | Registry) -> float | None:
        remote.attend(self._environ)
        return remote.tend()

    def _tidy(self) -> float | None:
        self._replay_spool()
        wait = read_due_transcripts(self._resources, self._give_way)
        # While an event is spooled, its id must stay known: it may have been applied just before a crash.
        if time.time() - self._pruned_at > PRUNE_SECONDS and not spooled_paths(self._folders):
            self._pruned_at = time.time()
            injections.prune(self._resources.open().services.store)
        return wait

    def _chore(self, work: Callable[[], float | None]) -> Callable[[], float | None]:
        """Wraps background work so that it never raises. It returns the seconds until it is due again."""

        def attempt() -> float | None:
            try:
                self._resources.refresh()
                return work() if self._resources.has_store() else None
            except Exception as error:
                if is_unavailable(error):
                    return LOCKED_RETRY_SECONDS
                if not isinstance(error, ENVIRONMENT_ERRORS):  # events report these
                    log_bug(self._folders, error)
                return None

        return attempt
