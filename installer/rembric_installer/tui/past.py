"""Imports the past sessions of the projects that the user ticks."""

from contextlib import closing
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Footer, ProgressBar

from rembric_hooks.errors import RembricError
from rembric_hooks.frame import age_of
from rembric_installer.display import counted
from rembric_installer.machine import Machine
from rembric_installer.memory import history
from rembric_installer.memory.workspace import Workspace
from rembric_installer.tui.dialogs import Page
from rembric_installer.tui.text import BAD, MUTED, WARN, cell, joined, lines, paragraphs, signed, text
from rembric_installer.tui.widgets import Checklist, Prompt
from rembric_installer.tui.work import WRITING, QuitError, in_thread

COLUMNS = {"Project": 24, "Sessions": 8, "Last used": 9, "Hosts": 0}
PROMISE = "Your agents' files are only read. Secrets are removed, and nothing is uploaded."


class PastSessions(Page[None]):
    HELP = f"{PROMISE} Importing again adds only what is new."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "proceed", "Import", key_display="enter", tooltip="Import the ticked projects"),
        Binding("escape", "close", "Back", tooltip="Go back; an import stops after the session it is in"),
    ]

    def __init__(self) -> None:
        super().__init__("Import past sessions")
        heading = joined(*(cell(name, width) for name, width in COLUMNS.items())).plain
        self.projects = Checklist(self._row, self._detail, heading)
        self.prompt = Prompt(self)
        self._progress = ProgressBar()
        self._survey = history.Survey(0)
        self._importing = self._stopping = False

    def compose(self) -> ComposeResult:
        self._progress.display = False
        yield self.banner
        yield self.projects
        yield self._progress
        yield self.prompt
        yield Footer(compact=True)

    @work
    async def on_mount(self) -> None:
        self.projects.say("Looking for past sessions…", text(PROMISE, MUTED))
        try:
            self._survey = await in_thread(survey, self.app.machine)
        except RembricError as error:
            self._end("Stopped", text(error, BAD))
            return
        if keys := list(self._survey.by_project):
            self.projects.show(keys, counted(len(keys), "project"))
        else:
            self._end(
                "No projects", paragraphs("No past sessions were found.", self._left_out(history.Report()))
            )

    def on_checklist_changed(self) -> None:
        if (chosen := self._chosen()) and not self._importing:
            remark = text(f"from {counted(len(self.projects.chosen), 'project')}", MUTED)
            self.prompt.offer(f"import {counted(len(chosen), 'session')}", remark)

    def action_proceed(self) -> None:
        if self._importing:
            return
        if chosen := self._chosen():
            self._importing = True
            self._import(chosen)
        else:
            self.dismiss()

    def action_close(self) -> None:
        self._stopping = True
        if not self._importing:
            self.dismiss()

    def _chosen(self) -> list[history.Found]:
        return [found for key in self.projects.chosen for found in self._survey.by_project[key]]

    @work(group=WRITING)
    async def _import(self, chosen: list[history.Found]) -> None:
        app = self.app

        def on_session(_: history.Found) -> None:
            app.call_from_thread(self._progress.advance)
            if self._stopping or app.quitting:
                raise QuitError

        def run() -> history.Report:
            with closing(Workspace(app.machine)) as workspace:
                return history.import_sessions(workspace, chosen, self._survey.since, on_session)

        self._progress.update(total=len(chosen))
        self._progress.display = True
        self.prompt.offer("", text("Importing; esc stops.", MUTED))
        try:
            report = await in_thread(run)
        except QuitError:
            self._end("Stopped", text("What was imported stays, and another import goes on from there."))
        except RembricError as error:
            self._end("Stopped", text(error, BAD))
        else:
            news = f"Imported {counted(report.turns, 'new turn')} from {counted(report.sessions, 'session')}."
            self._end("Done", paragraphs(signed("pass", news), self._left_out(report)))

    def _end(self, title: str, message: Content) -> None:
        self._importing = self._progress.display = False
        self.projects.say(title, message)
        self.prompt.offer("go back")

    def _left_out(self, report: history.Report) -> Content:
        off, damaged = self._survey.off, report.damaged
        return lines(
            f"{counted(off, 'session')} left out, since memory is off there." if off else "",
            f"{counted(damaged, 'session')} had damaged rows, which were skipped." if damaged else "",
            *(
                text(f"Skipped {self.app.machine.short(each.path)}: {each.reason}", WARN)
                for each in self._survey.unreadable + report.unreadable
            ),
        )

    def _row(self, key: str) -> Content:
        found = self._survey.by_project[key]
        hosts = ", ".join(sorted({each.host for each in found}))
        values = (found[0].project.name, len(found), age_of(found[0].session.changed_at), hosts)
        return joined(*map(cell, values, COLUMNS.values()))

    def _detail(self, key: str) -> Content:
        return lines(text(self.app.machine.short(key), "bold"), text(PROMISE, MUTED))


def survey(machine: Machine) -> history.Survey:
    with closing(Workspace(machine)) as workspace:
        return history.survey(workspace)
