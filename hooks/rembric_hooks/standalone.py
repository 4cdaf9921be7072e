"""Answers one event in the hook's own process, when no worker did."""

import os
from contextlib import closing
from pathlib import Path

from rembric_hooks.client import Message
from rembric_hooks.events import EventName, Request
from rembric_hooks.folders import Folders
from rembric_hooks.lifecycle import start_worker
from rembric_hooks.problems import log_problem
from rembric_hooks.service import HookService


def answer_alone(message: Message) -> bytes:
    request = Request.of(message)
    if "REMBRIC_PROBE" in os.environ:
        return _probe(request)
    folders = Folders.resolve(os.environ)
    service = HookService(folders, request.environ)
    output = service.answer(request)
    try:
        service.close()
        start_worker(folders, chores_due=request.event not in (EventName.PROMPT, EventName.TOOL))
    except Exception as error:
        log_problem(folders, "worker", f"no worker could be started: {error}")
    return output


def _probe(request: Request) -> bytes:
    """The doctor's trial run: real handlers, over folders that are thrown away."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as scratch, closing(HookService(Folders(*[Path(scratch)] * 3), {})) as service:
        return service.answer(request)
