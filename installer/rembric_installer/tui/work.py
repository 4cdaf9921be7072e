"""Blocking work runs in threads. Quitting abandons what only reads, and waits for what writes."""

import asyncio
import sqlite3
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import ParamSpec, TypeVar

from rich.text import Text
from textual import work
from textual.app import App
from textual.worker import Worker, WorkerFailed

from rembric_hooks.errors import RembricError
from rembric_installer.display import harmless
from rembric_installer.machine import Machine

WRITING = "writing"  # the group of the workers that must be let finish

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class QuitError(Exception):
    """Raised between two steps of a long write, to leave out the rest."""


async def in_thread(
    function: Callable[Arguments, Result], *arguments: Arguments.args, **keywords: Arguments.kwargs
) -> Result:
    """Every expected failure is a ``RembricError``. Unlike a pool's, the thread does not hold up the exit."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function(*arguments, **keywords))
        except OSError as error:
            future.set_exception(RembricError(error))
        except sqlite3.Error as error:
            future.set_exception(RembricError(f"The store cannot be used: {error}. See Doctor."))
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


class WorkingApp(App[None]):
    def __init__(self, machine: Machine, *, ansi_color: bool) -> None:
        super().__init__(ansi_color=ansi_color)
        self.machine = machine
        self.quitting = False
        self.parting_words: list[str] = []  # printed at the end, since the screen goes with the program

    def tell(self, message: object, *, failed: bool = False) -> None:
        self.notify(harmless(str(message)), severity="error" if failed else "information", markup=False)

    async def action_quit(self) -> None:
        self.quitting = True
        self._exit_once_written()

    @work
    async def _exit_once_written(self) -> None:
        while writers := self._writers():
            self.tell("Quitting as soon as this write is complete.")
            await asyncio.gather(*(writer.wait() for writer in writers), return_exceptions=True)
        self.exit()

    def _writers(self) -> list[Worker[object]]:
        return [worker for worker in self.workers if worker.group == WRITING and not worker.is_finished]

    def _fatal_error(self) -> None:
        """Textual's own report of a bug lists every local variable, and one may be a token."""
        error = self._exception.error if isinstance(self._exception, WorkerFailed) else self._exception
        self.panic(Text(harmless("".join(traceback.format_exception(error)))))
