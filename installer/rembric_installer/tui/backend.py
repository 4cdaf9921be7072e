"""Where memories go: the backends, the registry, and a server of one's own."""

from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.widgets.option_list import Option

from rembric_hooks.errors import RembricError
from rembric_hooks.settings import Settings, load_settings
from rembric_installer.connect.choice import manifest_of, names_for
from rembric_installer.connect.connection import PURPOSES, Purpose
from rembric_installer.tui.connection import ConnectionForm
from rembric_installer.tui.forms import Form
from rembric_installer.tui.server import ServerForm
from rembric_installer.tui.text import GOOD, MUTED, joined, text
from rembric_installer.tui.widgets import Pane, Rows
from rembric_installer.tui.work import in_thread

HEADINGS = {"backend": "Memory", "registry": "\nSkills registry"}
SERVER = "server"


class BackendPane(Pane):
    HELP = "One backend serves every host, and the registry can be on beside it. ● marks those in force."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "edit", "Choose", key_display="enter", tooltip="Go to the form"),
        Binding("escape", "to_list", "List", tooltip="Back to the list"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows = Rows()
        self._place = Container(classes="form")
        self._settings: Settings | None = None
        self._choices: dict[str, tuple[Purpose, str]] = {
            f"{purpose} {name}": (purpose, name) for purpose in PURPOSES for name in _ordered(purpose)
        }

    def compose(self) -> ComposeResult:
        yield Vertical(self.rows, classes="frame")
        yield self._place

    @work(exclusive=True)
    async def reload(self) -> None:
        try:
            settings = await in_thread(load_settings, self.app.machine.folders)
        except RembricError as error:
            self.app.tell(error, failed=True)
            return
        if settings != self._settings:  # Otherwise what has been typed stays.
            self._settings, at = settings, self.rows.highlighted
            self.rows.set_options(self._options(settings))
            in_force = (each for each in self.rows.options if each.id == f"backend {settings.backend.name}")
            self.rows.highlighted = at or next(map(self.rows.options.index, in_force), 1)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"edit": self.rows.has_focus, "to_list": not self.rows.has_focus}.get(action, True)

    async def on_option_list_option_highlighted(self, event: Rows.OptionHighlighted) -> None:
        if self._settings and event.option_id:
            choice = self._choices.get(event.option_id)
            form = ConnectionForm(*choice, self._settings) if choice else ServerForm()
            async with self._place.batch():
                await self._place.remove_children()
                await self._place.mount(form)

    def on_connection_form_saved(self) -> None:
        self._settings = None  # so that the form is emptied of its token
        self.enter()

    def action_edit(self) -> None:
        if self.query(Form):
            self.screen.focus_next()

    def action_to_list(self) -> None:
        self.rows.focus()

    def _options(self, settings: Settings) -> list[Option]:
        options = []
        for purpose, heading in HEADINGS.items():
            options.append(Option(text(heading, f"bold {MUTED}"), disabled=True))
            for key, choice in self._choices.items():
                if choice[0] == purpose:
                    in_force = getattr(settings, purpose).name == choice[1]
                    mark = text("● ", GOOD) if in_force else text("○ ", MUTED)
                    options.append(Option(joined(mark, manifest_of(*choice)["title"]), key))
        hosting = Option(text("\nHost your own", f"bold {MUTED}"), disabled=True)
        return [*options, hosting, Option(text("+ Prepare a server"), SERVER)]


def _ordered(purpose: Purpose) -> list[str]:
    """The embedded store, then those with a driver of their own, then the rest, and having none last."""

    def place(name: str) -> tuple[bool, ...]:
        manifest = manifest_of(purpose, name)
        return not manifest.get("embedded"), name == "none", manifest.get("driver") == "tools"

    return sorted(names_for(purpose), key=place)
