"""Searches the embedded store as you type, and reads and forgets what is in it."""

import asyncio
import re
from contextlib import closing
from typing import ClassVar, NamedTuple

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Select

from rembric_hooks.backends import backend_manifest
from rembric_hooks.errors import RembricError
from rembric_hooks.frame import age_of
from rembric_hooks.store.erase import forget_memories
from rembric_hooks.store.records import Filter, Kind, Memory
from rembric_hooks.store.search import Hit, search
from rembric_installer.display import counted, local_time
from rembric_installer.hosts.manifest import all_hosts
from rembric_installer.machine import Machine
from rembric_installer.memory.forgetting import forget_session
from rembric_installer.memory.workspace import Workspace
from rembric_installer.tui.dialogs import Confirm
from rembric_installer.tui.forms import Field
from rembric_installer.tui.text import BAD, HEADING, MUTED, cell, joined, lines, paragraphs, text
from rembric_installer.tui.widgets import Browser, Pane
from rembric_installer.tui.work import WRITING, in_thread

PAGE = 40
KINDS = {Kind.SAVED: "saved", Kind.TURN: "turn", Kind.SUMMARY: "summary"}
KIND_STYLES = {Kind.SAVED: "$success", Kind.TURN: MUTED, Kind.SUMMARY: "$primary"}
EMPTY = "Nothing is remembered yet. Work with an agent, or press i to import your past sessions."


class Query(NamedTuple):
    words: str
    where: Filter


class MemoryPane(Pane):
    HELP = "The embedded store, ranked as your agents' searches are. Forgetting erases for good."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "slash", "search", "Search", priority=True, tooltip="Search as you type; esc returns to the list"
        ),
        Binding("enter", "read", "Read", key_display="enter", tooltip="Read it; esc returns to the list"),
        Binding("p", "filter('project')", "Project", tooltip="Filter by project"),
        Binding("h", "filter('host')", "Host", tooltip="Filter by host"),
        Binding("t", "filter('kind')", "Kind", tooltip="Filter by kind"),
        Binding("x", "forget(False)", "Forget", tooltip="Forget this memory"),
        Binding("X", "forget(True)", show=False, tooltip="Forget its whole session"),
        Binding("i", "import", show=False, tooltip="Import past sessions"),
        Binding("escape", "to_list", "List"),
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.results = Browser[Hit](_row, self._detail)
        self.field = Field(placeholder="Press / and type to search")
        self.shown: Query | None = None
        self._limit = PAGE
        self._projects: dict[int, str] = {}
        self._one_search = asyncio.Lock()

    def compose(self) -> ComposeResult:
        hosts = [(text(host.title), host.name) for host in all_hosts(self.app.machine.platform)]
        kinds = [(label.title(), kind) for kind, label in KINDS.items()]
        yield self.field
        with Horizontal(classes="filters"):
            yield Select[int]([], prompt="Every project", id="project", compact=True)
            yield Select(hosts, prompt="Every host", id="host", compact=True)
            yield Select(kinds, prompt="Every kind", id="kind", compact=True)
        yield self.results

    @work(exclusive=True, group="reload")
    async def reload(self) -> None:
        try:
            projects, remark = await in_thread(_describe_store, self.app.machine)
        except RembricError as error:
            self.results.say("Memories", text(error, BAD))
            return
        self.results.frame.border_subtitle = text(remark)
        if projects != self._projects:
            self._projects, choice = projects, self.query_one("#project", Select)
            chosen = choice.value
            choice.set_options((cell(key), row) for row, key in projects.items())
            if chosen in projects:
                choice.value = chosen
        self._search(self._limit, again=True)

    @on(Input.Changed)
    @on(Select.Changed)
    def _query_changed(self) -> None:
        self._search(PAGE)

    @on(Input.Submitted)
    def action_to_list(self) -> None:
        self.results.rows.focus()

    def on_select_changed(self, event: Select.Changed) -> None:
        if event.select.has_focus_within:
            self.call_after_refresh(self.action_to_list)

    def on_option_list_option_highlighted(self) -> None:
        if self.results.rows.highlighted == self._limit - 1:
            self._search(self._limit + PAGE)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("read", "to_list"):
            return self.results.rows.has_focus == (action == "read")
        return action != "search" or self.screen.focused is not self.field

    def action_search(self) -> None:
        self.screen.set_focus(self.field)

    def action_read(self) -> None:
        if self.results.current:
            self.results.reader.focus()

    def action_move(self, step: int) -> None:
        rows = self.results.rows
        (rows.action_cursor_down if step > 0 else rows.action_cursor_up)()

    def action_filter(self, name: str) -> None:
        self.query_one(f"#{name}", Select).focus().action_show_overlay()

    def action_import(self) -> None:
        from rembric_installer.tui.past import PastSessions

        self.app.push_screen(PastSessions(), self.returned)

    @work
    async def action_forget(self, whole_session: bool) -> None:
        if not (hit := self.results.current):
            return
        if whole_session and not hit.memory.session:
            self.app.tell("This memory comes from no session.")
            return
        question = "Forget all of the session that this is from?" if whole_session else "Forget this memory?"
        detail = paragraphs(text(hit.memory.headline, "bold"), "It is erased from this machine for good.")
        if await self.app.push_screen_wait(Confirm(question, detail, "Forget")):
            self._forget(hit.memory, whole_session)

    @work(group=WRITING)
    async def _forget(self, memory: Memory, whole_session: bool) -> None:
        self.results.frame.border_title = "Erasing…"
        try:
            count = await in_thread(_erase, self.app.machine, memory, whole_session)
            self.app.tell(f"Forgot {counted(count, 'memory')}.")
        except RembricError as error:
            self.app.tell(error, failed=True)
        self.reload()

    @work
    async def _search(self, limit: int, *, again: bool = False) -> None:
        """One runs at a time, for what the fields hold by then, so fast typing builds up no queue."""
        async with self._one_search:
            project, host, kind = (each.selection for each in self.query(Select))
            query = Query(self.field.value, Filter(project, host=host or "", kind=kind))
            if query == self.shown and limit <= self._limit and not again:
                return
            try:
                hits = await in_thread(_find, self.app.machine, query, limit)
            except RembricError as error:
                self.shown = None
                self.results.say("Memories", text(error, BAD))
                return
            at, self.shown, self._limit = (None if query == self.shown else 0), query, limit
            if hits:
                count = f"{limit}+ memories" if len(hits) == limit else counted(len(hits), "memory")
                self.results.show(
                    hits, f"{count}, {'best' if query.words.strip() else 'newest'} first", at=at
                )
            else:
                self.results.say(
                    "No memories", text(EMPTY if query == ("", Filter()) else "Nothing matches.")
                )

    def _detail(self, hit: Hit) -> Content:
        memory, (prompt, answer) = hit.memory, hit.memory.exchange
        facts = (self._projects.get(memory.project_id, ""), memory.host, local_time(memory.created_at))
        body = text(prompt)
        if memory.kind is Kind.TURN:
            parts = {"Prompt": prompt, "Answer": answer}
            body = paragraphs(*(lines(text(name, HEADING), part) for name, part in parts.items() if part))
        if hit.matched:
            body = body.highlight_regex(f"(?i){'|'.join(map(re.escape, hit.matched))}", style="bold $warning")
        more = {
            "Files": ", ".join(memory.files),
            "Tags": ", ".join(memory.tags),
            "Type": memory.type,
            "Session": memory.session,
            "Id": memory.id,
        }
        return paragraphs(
            lines(text(memory.title, "bold"), joined(*facts, by=" · ").stylize(MUTED)),
            body,
            lines(*(text(f"{name:9}{value}", MUTED) for name, value in more.items() if value)),
        )


def _row(hit: Hit) -> Content:
    memory = hit.memory
    kind = cell(KINDS[memory.kind], 7, KIND_STYLES[memory.kind])
    age = cell(age_of(memory.created_at).removesuffix(" ago").removeprefix("just "), 5, MUTED)
    return joined(kind, age, cell(memory.headline), "  ", cell(memory.exchange[1][:100], style=MUTED))


def _describe_store(machine: Machine) -> tuple[dict[int, str], str]:
    """The projects by row, and a warning if the agents keep their memories elsewhere."""
    with closing(Workspace(machine)) as workspace:
        backend = backend_manifest(workspace.settings.backend.name)
        remark = "" if backend.get("embedded") else f"Not in use: the backend is {backend['title']}"
        return {row: machine.short(key) for row, key in workspace.keys_by_id().items()}, remark


def _find(machine: Machine, query: Query, limit: int) -> list[Hit]:
    with closing(Workspace(machine)) as workspace:
        return search(workspace.store, *query, limit=limit, prefix=True) if workspace.has_store else []


def _erase(machine: Machine, memory: Memory, whole_session: bool) -> int:
    with closing(Workspace(machine)) as workspace:
        if whole_session:
            return forget_session(workspace, memory.session).memories
        return forget_memories(workspace.store, [memory.id], memory.project_id)
