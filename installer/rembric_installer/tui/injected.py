"""What the hooks told the agents in recent sessions, and why."""

from contextlib import closing
from itertools import groupby
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from rembric_hooks.errors import RembricError
from rembric_hooks.frame import age_of
from rembric_hooks.store.injections import Injection, recent_injections
from rembric_installer.display import counted, local_time
from rembric_installer.machine import Machine
from rembric_installer.memory.workspace import Workspace
from rembric_installer.tui.text import BAD, MUTED, cell, joined, lines, paragraphs, text
from rembric_installer.tui.widgets import Browser, Pane
from rembric_installer.tui.work import in_thread

EMPTY = "Nothing has been injected yet. The hooks say nothing when nothing is relevant."

Reply = list[Injection]  # all that one event was answered with


class InjectedPane(Pane):
    HELP = "Each row is one reply of a hook: the text that an agent was given, and the reason for each part."
    BINDINGS: ClassVar[list[BindingType]] = [Binding("r", "reload", "Refresh", tooltip="Look again")]

    def __init__(self) -> None:
        super().__init__()
        self.replies = Browser[Reply](_row, _detail)

    def compose(self) -> ComposeResult:
        yield self.replies

    @work(exclusive=True)
    async def reload(self) -> None:
        try:
            replies = await in_thread(_recent_replies, self.app.machine)
        except RembricError as error:
            self.replies.say("Injected", text(error, BAD))
            return
        if replies:
            self.replies.show(replies, "What agents were told, newest first")
        else:
            self.replies.say("Injected", text(EMPTY))


def _recent_replies(machine: Machine) -> list[Reply]:
    with closing(Workspace(machine)) as workspace:
        recent = recent_injections(workspace.store) if workspace.has_store else []
    events = groupby(recent, lambda each: (each.host, each.session_id, each.at, each.event))
    return [list(parts)[::-1] for _, parts in events]


def _row(reply: Reply) -> Content:
    first = reply[0]
    when, size = cell(age_of(first.at), 9, MUTED), cell(counted(len(reply), "note"), style=MUTED)
    return joined(when, cell(first.host, 8), cell(first.event, 16), size)


def _detail(reply: Reply) -> Content:
    first = reply[0]
    return paragraphs(
        text(f"{first.host} · {local_time(first.at)} · session {first.session_id}", MUTED),
        *(lines(each.text, text(f"Why: {each.why}", "$primary")) for each in reply),
    )
