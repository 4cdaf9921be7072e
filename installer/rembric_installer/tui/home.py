"""The tabs. A pane is imported and built when it is first shown, which keeps the start quick."""

from importlib import import_module
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.reactive import reactive
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Footer

from rembric_hooks import __version__
from rembric_installer.tui.hosts import HostsPane
from rembric_installer.tui.text import MUTED, joined, text
from rembric_installer.tui.widgets import Pane

TABS = ("hosts", "backend", "doctor", "memory", "injected")  # each a module of this package


class TabBar(Widget):
    ALLOW_SELECT = False

    active = reactive(TABS[0])
    auto_links = reactive(False)

    def render(self) -> Content:
        tabs = []
        for number, name in enumerate(TABS, 1):
            style = "bold reverse $primary" if name == self.active else ""
            tab = joined(text(f" {number} ", style or MUTED), text(f"{name.title()} ", style))
            tabs.append(tab.stylize(f"@click=screen.show('{name}')"))
        bar = joined(*tabs, by=" ")
        return bar + text(f" rembric-install {__version__}".rjust(self.size.width - len(bar)), MUTED)


class Home(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        # With priority, the keys that are typed straight after one go to the new tab.
        *(
            Binding(str(number), f"show('{name}')", show=False, priority=True)
            for number, name in enumerate(TABS, 1)
        ),
        Binding("left", "turn(-1)", show=False),
        Binding("right", "turn(1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._bar = TabBar()
        self._panes: dict[str, Pane] = {TABS[0]: HostsPane()}

    @property
    def pane(self) -> Pane:
        return self._panes[self._bar.active]

    def compose(self) -> ComposeResult:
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
        self._bar.active = name
        self.pane.display = True
        self.pane.enter()

    async def action_turn(self, step: int) -> None:
        await self.action_show(TABS[(TABS.index(self._bar.active) + step) % len(TABS)])
