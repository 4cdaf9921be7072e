"""The form for one backend or registry. Its manifest says which fields there are."""

import re
import shlex
from typing import Any, ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Static

from rembric_hooks.errors import RembricError, UsageError
from rembric_hooks.settings import Settings
from rembric_installer.connect.choice import FLAGS, Choice, accepted, choose, manifest_of
from rembric_installer.connect.connection import Connection, Purpose
from rembric_installer.connect.verify import verify
from rembric_installer.host_plan import Action, Request
from rembric_installer.machine import Machine
from rembric_installer.plan import Plan, all_means, make_plan, settings_for_install
from rembric_installer.tui.forms import Field, Form, Switch
from rembric_installer.tui.review import Review
from rembric_installer.tui.text import MUTED, WARN, paragraphs, signed, text
from rembric_installer.tui.work import in_thread

FIELDS = {  # a label and a hint
    "url": ("URL", "https://…"),
    "token": ("Token", "paste it here"),
    "token_command": ("Token command", "or one that prints it"),
    "command": ("Command", "that starts the server"),
    "env_vars": ("Variables", "names to pass on"),
    "recall_tool": ("Recall tool", "called with each prompt"),
    "query_argument": ("Its argument", "query"),
}
SWITCHES = {
    "oauth": "Sign in from each host",
    "local": "Run its server on this machine",
    "publish": "Offer the tools that publish",
    "no_verify": "Save without a test",
}
LISTS = ("command", "env_vars")
LABELS = {name: label for name, (label, _) in FIELDS.items()} | SWITCHES
LABEL_OF_FLAG = {flag: LABELS[name] for name, flag in (FLAGS | {"no_verify": "--no-verify"}).items()}
FLAG = re.compile("|".join(map(re.escape, LABEL_OF_FLAG)))


class ConnectionForm(Form):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+t", "test", "Test", tooltip="Ask the server now; nothing is saved"),
        Binding("ctrl+s", "save", "Save", tooltip="Test it, then review the change"),
    ]

    class Saved(Message):
        pass

    def __init__(self, purpose: Purpose, name: str, settings: Settings) -> None:
        self._purpose, self._choice, self._manifest = purpose, name, manifest_of(purpose, name)
        super().__init__(self._manifest["title"])
        section = getattr(settings, purpose)
        self._saved = vars(section) if section.name == name else {}
        self._takes = accepted(purpose, self._manifest)

    def compose(self) -> ComposeResult:
        notice = text(self._manifest.get("notices", {}).get("always", ""), WARN)
        yield Static(
            paragraphs(self._manifest.get("summary", "Agents use no registry."), notice), classes="about"
        )
        for name in filter(self._takes.__contains__, FIELDS):
            yield self.labelled(LABELS[name], self._field(name))
        for name in filter([*self._takes, self._takes and "no_verify"].__contains__, SWITCHES):
            yield Switch(text(LABELS[name]), bool(self._saved.get(name)), name=name, compact=True)
        yield from self.ending(**({"test": "Test connection"} if self._takes else {}), save="Use this…")

    def _field(self, name: str) -> Field:
        value, hint = self._saved.get(name, ""), self._manifest.get(name) if name == "url" else ""
        if name == "token" and self._saved.get("token_store"):
            hint = "saved; blank keeps it"
        elif name == "command" and "commands" in self._manifest:
            value, hint = "", "blank for the pinned one"
        shown = shlex.join(value) if name in LISTS else value
        return Field(shown, placeholder=hint or FIELDS[name][1], name=name, secret=name == "token")

    def action_test(self) -> None:
        self._check(then_save=False)

    def action_save(self) -> None:
        self._check(then_save=True)

    @work(exclusive=True)
    async def _check(self, *, then_save: bool) -> None:
        machine = self.app.machine
        self.report(text("Asking the server…" if self._takes else "", MUTED))
        try:
            choice = self._read(always_verify=not then_save)
            settings, connection = await in_thread(_chosen, machine, choice)
            answered = choice.verify and await in_thread(verify, machine, settings, connection)
        except RembricError as error:
            self.report(signed("fail", self._worded(error)))
            return
        if answered:
            self.report(signed("pass", "The connection works."))
        else:
            self.report(text("" if then_save else "There is no server to ask with these settings.", MUTED))

        def planner(force: bool) -> Plan:
            request = Request(Action.UPDATE, [], force, connections=[connection])
            return make_plan(machine, settings, request._replace(hosts=all_means(machine, settings, request)))

        title = f"{self._purpose.title()}: {self._manifest['title']}"
        # Someone who has moved on during a slow test is not interrupted.
        if then_save and self.has_focus_within and await self.app.push_screen_wait(Review(title, planner)):
            self.post_message(self.Saved())

    def _read(self, *, always_verify: bool) -> Choice:
        given: dict[str, Any] = {str(each.name): each.value.strip() for each in self.query(Field)}
        given |= {str(each.name): each.value for each in self.query(Switch)}
        for name in given.keys() & LISTS:
            try:
                given[name] = tuple(shlex.split(given[name]))
            except ValueError as error:
                raise UsageError(f"{LABELS[name]}: {error}") from None
        skipped = given.pop("no_verify", False)
        return Choice(self._purpose, self._choice, verify=always_verify or not skipped, **given)

    def _worded(self, error: RembricError) -> str:
        """The engine names the command line's flags, and here they are fields."""
        message = str(error).replace(f"--{self._purpose} {self._choice}", self._manifest["title"])
        return FLAG.sub(lambda flag: f"“{LABEL_OF_FLAG[flag[0]]}”", message)


def _chosen(machine: Machine, choice: Choice) -> tuple[Settings, Connection]:
    return choose(machine, settings_for_install(machine), choice)
