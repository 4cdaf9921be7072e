"""The tabs. A pane is imported and built when it is first shown, which keeps the start quick."""

from importlib import import_module
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer, Static

from rembric_hooks import __version__
from rembric_installer.tui.hosts import HostsPane
from rembric_installer.tui.text import MUTED, joined, text
from rembric_installer.tui.widgets import Pane

TABS = ("hosts", "backend", "doctor", "memory", "injected")  # each a module of this package


class TabBar(Static):
    ALLOW_SELECT = False

    def mark(self, active: str) -> None:
        tabs = []
        for number, name in enumerate(TABS, 1):
            style = "bold reverse $primary" if name == active else ""
            tab = joined(text(f" {number} ", style or MUTED), text(f"{name.title()} ", style))
            tabs.append(tab.stylize(f"@click=screen.show('{name}')"))
        self.update(joined(*tabs, by=" "))


class Home(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(number), f"show('{name}')", show=False) for number, name in enumerate(TABS, 1)),
        Binding("left", "turn(-1)", show=False),
        Binding("right", "turn(1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.tab = TABS[0]
        self._bar = TabBar()
        self._bar.auto_links = False
        self._panes: dict[str, Pane] = {self.tab: HostsPane()}

    @property
    def pane(self) -> Pane:
        return self._panes[self.tab]

    def compose(self) -> ComposeResult:
        self._bar.mark(self.tab)
        self._bar.border_subtitle = text(f"rembric-install {__version__}")
        yield self._bar
        yield self.pane
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.call_after_refresh(self.pane.enter)

    async def action_show(self, name: str) -> None:
        self.pane.display = False
        if name not in self._panes:
            self._panes[name] = getattr(import_module(f"{__package__}.{name}"), f"{name.title()}Pane")()
            await self.mount(self._panes[name])
        self.tab = name
        self._bar.mark(name)
        self.pane.display = True
        self.pane.enter()

    async def action_turn(self, step: int) -> None:
        await self.action_show(TABS[(TABS.index(self.tab) + step) % len(TABS)])
