"""A screen that covers the tabs, and a question that must be answered."""

from typing import ClassVar, TypeVar

from textual import getters
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widgets import Button, Static

from rembric_installer.tui.text import text
from rembric_installer.tui.widgets import Reader
from rembric_installer.tui.work import WorkingApp

Answer = TypeVar("Answer")


class Page(Screen[Answer]):
    app = getters.app(WorkingApp)

    def __init__(self, title: str) -> None:
        super().__init__()
        self.banner = Static(text(title), classes="banner")


class Confirm(ModalScreen[bool]):
    """The focus starts on Cancel, so one Enter too many harms nothing."""

    AUTO_FOCUS = "#no"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)"),
        Binding("n,escape,q", "dismiss(False)"),
        Binding("left,right", "other_button"),
    ]

    def __init__(self, question: str, detail: Content, verb: str) -> None:
        super().__init__()
        self._question, self._detail, self._verb = question, detail, verb

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = text(self._question)
            yield Reader(self._detail)
            with Horizontal(classes="buttons"):
                yield Button(text(f"{self._verb} (y)"), id="yes", compact=True)
                yield Button(text("Cancel (n)"), id="no", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")

    def action_other_button(self) -> None:
        self.focus_next(Button)
