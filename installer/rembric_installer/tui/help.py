"""The keys of the screen beneath, from its own bindings, and those that work everywhere."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen, Screen

from rembric_installer.tui.text import HEADING, cell, joined, lines, paragraphs, text
from rembric_installer.tui.widgets import Reader

EVERYWHERE = {
    "↑ ↓ j k": "Move; g and G go to the first and the last",
    "← → 1-5": "Change tabs",
    "tab": "Go to the next list, text or field",
    "d": "Dark or light colours",
    "q ^c": "Quit; a write that is under way is completed first",
}


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,question_mark,q,enter,f1", "dismiss")]

    def __init__(self, beneath: Screen[Any]) -> None:
        super().__init__()
        nodes = (beneath.focused or beneath).ancestors_with_self
        self._about = next((node.HELP for node in nodes if node.HELP), "")
        bindings = (each.binding for each in beneath.active_bindings.values() if each.node is not beneath.app)
        self._keys = {beneath.app.get_key_display(each): each.tooltip for each in bindings if each.tooltip}

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = "Help", "esc closes"
            yield Reader(
                paragraphs(self._about, _table("Here", self._keys), _table("Everywhere", EVERYWHERE))
            )

    def on_click(self) -> None:
        self.dismiss()


def _table(heading: str, keys: dict[str, str]) -> Content:
    rows = [joined(cell(key, 8, "bold"), meaning) for key, meaning in keys.items()]
    return lines(text(heading, HEADING), *rows) if rows else Content()
