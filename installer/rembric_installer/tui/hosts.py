"""Which hosts are here and how ours is doing in each; install, update and uninstall."""

from typing import TYPE_CHECKING, ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_installer.display import counted
from rembric_installer.hosts.manifest import all_hosts, hosts_named, load_host
from rembric_installer.machine import Machine
from rembric_installer.tui.text import BAD, MUTED, WARN, cell, joined, lines, paragraphs, signed, text
from rembric_installer.tui.widgets import Checklist, Pane, Prompt
from rembric_installer.tui.work import in_thread

if TYPE_CHECKING:
    from rembric_installer.doctor import Finding

COLUMNS = {"Host": 14, "Found": 11, "Installed": 9, "Available": 9, "Health": 0}
HEALTH = {"pass": "healthy", "warn": "warning", "fail": "broken", "skip": "not checked"}
STATES = {  # by the action that the status names
    "install": ("skip", "not installed"),
    "update": ("warn", "needs update"),
    "ahead": ("warn", "newer than this"),
    "unknown": ("fail", "cannot tell"),
}
WITH_HOOKS = "Hooks bring what your agents have learned into its sessions and prompts."
TOOLS_ONLY = "It has no hooks, so it searches and saves only when its model calls the memory tools."


class HostsPane(Pane):
    HELP = "Every host that is set up shares one memory. With no row ticked, a key acts on the cursor's."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "proceed", "Install", key_display="enter", tooltip="Review the install"),
        Binding("u", "review('update')", "Update", tooltip="Bring what is installed up to this version"),
        Binding("x", "review('uninstall')", "Uninstall", tooltip="Take ours out; the memories stay"),
        Binding("r", "reload", show=False, tooltip="Look again"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.agents: dict[str, Json] = {}
        self.health: dict[str, Finding] = {}
        heading = joined(*(cell(name, width) for name, width in COLUMNS.items())).plain
        self.hosts = Checklist(self._row, self._detail, heading)
        self.prompt = Prompt(self)

    def compose(self) -> ComposeResult:
        self.hosts.frame.border_title = text("Looking for coding agents…")
        yield self.hosts
        yield self.prompt

    @work(exclusive=True)
    async def reload(self) -> None:
        try:
            status, backend = await in_thread(_read_status, self.app.machine)
            self._show_status(status, backend)
            installed = [name for name, agent in self.agents.items() if agent["installed"]]
            self.health = await in_thread(_read_health, self.app.machine, installed) if installed else {}
        except RembricError as error:
            self.hosts.say("Hosts", paragraphs(text(error, BAD), "Press r to look again."))
            self.prompt.offer("")
        else:
            self._show_status(status, backend)

    def action_proceed(self) -> None:
        self.action_review("install")

    def action_review(self, action: str) -> None:
        from rembric_installer.tui.review import review_hosts

        names = [name for name in self.hosts.chosen if action == "install" or self.agents[name]["installed"]]
        if names:
            self.app.push_screen(review_hosts(self.app.machine, action, names), self.returned)
        elif self.hosts.chosen:
            self.app.tell(f"Nothing to {action}: ours is not installed there.")

    def on_checklist_changed(self) -> None:
        if chosen := self.hosts.chosen:
            subject = self.agents[chosen[0]]["title"] if len(chosen) == 1 else counted(len(chosen), "host")
            settled = all(self.agents[name]["action"] == "none" for name in chosen)
            remark = "Already up to date." if settled else "You see every change before it is made."
            self.prompt.offer(f"set up {subject}", text(remark, MUTED))

    def _show_status(self, status: Json, backend: str) -> None:
        found = {agent["agent"] for agent in status["agents"] if agent["present"] or agent["installed"]}
        if not self.agents:
            self.hosts.ticked = found
        self.agents = {agent["agent"]: agent for agent in status["agents"]}
        names = sorted(self.agents, key=lambda name: (name not in found, self.agents[name]["title"].lower()))
        self.hosts.show(names, f"{counted(len(found), 'coding agent')} found")
        self.hosts.frame.border_subtitle = text(f"Memory: {backend}")

    def _row(self, name: str) -> Content:
        agent = self.agents[name]
        found = agent["host_version"] or ("yes" if agent["present"] else "no")
        values = (agent["title"], found, agent["installed"] or "-", agent["available"])
        relevant = agent["present"] or agent["installed"]
        cells = (
            cell(value, width, "" if relevant else MUTED)
            for value, width in zip(values, COLUMNS.values(), strict=False)
        )
        return joined(*cells, self._state(name) if relevant else "")

    def _state(self, name: str) -> Content:
        action, finding = self.agents[name]["action"], self.health.get(name)
        if action in STATES and not (action == "update" and finding and finding.status == "fail"):
            return signed(*STATES[action])
        return signed(finding.status, HEALTH[finding.status]) if finding else text("checking…", MUTED)

    def _detail(self, name: str) -> Content:
        agent, finding, machine = self.agents[name], self.health.get(name), self.app.machine
        parts = [text(problem, WARN) for problem in agent["problems"]]
        if finding and agent["installed"] and finding.status in ("warn", "fail"):
            parts += [signed(finding.status, finding.summary), text(finding.fix)]
        elif agent["installed"]:
            parts.append(text("Installed. Doctor (3) runs it for real, to prove that memory works."))
        elif not agent["present"]:
            parts.append(text("Not found here. It can be set up all the same, ready for when it is."))
        about = WITH_HOOKS if load_host(name, machine.platform).has_hooks else TOOLS_ONLY
        commands = (
            text(f"{label:6}{' '.join(map(machine.short, agent[key]))}", MUTED)
            for label, key in (("Hooks", "hook_command"), ("MCP", "mcp_command"))
            if agent[key]
        )
        title = joined(text(agent["title"], "bold"), agent["host_version"] or "", by=" ")
        return paragraphs(lines(title, *parts, about), lines(*commands))


def _read_status(machine: Machine) -> tuple[Json, str]:
    """Also the title of the backend in force."""
    from rembric_hooks.backends import backend_manifest
    from rembric_hooks.settings import load_settings
    from rembric_installer.status import read_status

    status = read_status(machine, load_settings(machine.folders), all_hosts(machine.platform))
    return status, backend_manifest(status["backend"])["title"]


def _read_health(machine: Machine, names: list[str]) -> "dict[str, Finding]":
    from rembric_installer.doctor import host_health

    return host_health(machine, hosts_named(names, machine.platform))
