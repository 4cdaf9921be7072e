"""The form that prepares a self-hosted Rembric server, and can start it."""

import os
from pathlib import Path

from textual import work
from textual.app import ComposeResult
from textual.widgets import Static

from rembric_hooks.errors import RembricError, UsageError
from rembric_installer.connect.docker import start_server
from rembric_installer.connect.server import BIND, DEFAULTS, PORT, ServerPlan, plan_server, write_server
from rembric_installer.tui.dialogs import Confirm
from rembric_installer.tui.forms import Field, Form
from rembric_installer.tui.text import MUTED, WARN, lines, numbered, paragraphs, signed, text
from rembric_installer.tui.work import WRITING, in_thread

ABOUT = "Writes a Compose file, and a .env with a new admin token. Starting it needs Docker."
FOLDER = "~/rembric-server"


class ServerForm(Form):
    def __init__(self) -> None:
        super().__init__("Prepare a Rembric server")

    def compose(self) -> ComposeResult:
        yield Static(text(ABOUT), classes="about")
        yield self.labelled("Folder", Field(placeholder=FOLDER, name="folder"))
        yield self.labelled("Port", Field(placeholder=DEFAULTS[PORT], name="port"))
        yield self.labelled("Publish on", Field(placeholder=DEFAULTS[BIND], name="bind"))
        yield from self.ending(write="Write the files…", start="Write and start…")

    def action_write(self) -> None:
        self._prepare(start=False)

    def action_start(self) -> None:
        self._prepare(start=True)

    @work(exclusive=True)
    async def _prepare(self, *, start: bool) -> None:
        try:
            plan = await self._plan()
            # Paths only: a diff would show the token.
            files = [f"{each.verb:7}{plan.machine.short(each.path)}" for each in plan.changes]
            notes = [text(note, WARN) for note in plan.notes]
            question = Confirm("Write these files?", paragraphs(lines(*files), *notes), "Write")
            if files and not await self.app.push_screen_wait(question):
                return
            if error := await self.app.run_worker(_write(plan), group=WRITING).wait():
                raise error
            if start:
                self.report(text("Starting it. The first time, Docker downloads the image…", MUTED))
                news = f"Rembric {await in_thread(start_server, plan)} is running at {plan.url}."
                steps = plan.steps
            else:
                news, steps = "The files are ready.", ["Start it with “Write and start”.", *plan.steps]
        except RembricError as error:
            self.report(signed("fail", error))
        else:
            self.report(paragraphs(signed("pass", news), numbered("Left for you to do", steps)))

    async def _plan(self) -> ServerPlan:
        folder, port, bind = (each.value.strip() for each in self.query(Field))
        try:
            number = int(port) if port else None
        except ValueError:
            raise UsageError("the port must be a number") from None
        path = Path(os.path.abspath(os.path.expanduser(folder or FOLDER)))
        return await in_thread(plan_server, self.app.machine, path, port=number, bind=bind)


async def _write(plan: ServerPlan) -> RembricError | None:
    """The error is returned, since a worker that raises ends the program."""
    try:
        await in_thread(plan.folder.mkdir, parents=True, exist_ok=True)
        await in_thread(write_server, plan)
    except RembricError as error:
        return error
    return None
