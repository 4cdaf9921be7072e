"""A form: labelled fields, a row of buttons, and a line for what came of pressing one."""

from collections.abc import Iterator
from typing import ClassVar

from textual import getters
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Button, Checkbox, Input, Label, Static

from rembric_installer.display import harmless
from rembric_installer.tui.text import text
from rembric_installer.tui.work import WorkingApp


class Field(Input):
    """It takes no control characters, which a paste could bring."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("f1", "app.help", "Help")]

    def __init__(self, value: str = "", *, placeholder: str, name: str = "", secret: bool = False) -> None:
        value, allowed = harmless(value), r"[^\x00-\x1f\x7f-\x9f]*"
        super().__init__(value, placeholder, password=secret, restrict=allowed, name=name, compact=bool(name))
        self.cursor_blink = False


class Switch(Checkbox):
    """Its state shows without colour."""

    @property
    def _button(self) -> Content:
        return text("[x]" if self.value else "[ ]", "bold $primary" if self.value else "$muted")


class Form(VerticalScroll, can_focus=False, inherit_bindings=False):
    app = getters.app(WorkingApp)

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "app.focus_next", show=False),
        Binding("up,k", "app.focus_previous", show=False),
        Binding("pagedown", "page_down", show=False),
        Binding("pageup", "page_up", show=False),
        Binding("right", "app.focus_next", show=False),
        Binding("left", "app.focus_previous", show=False),
    ]

    def __init__(self, title: str) -> None:
        super().__init__()
        self.border_title = text(title)
        self.outcome = Static(classes="outcome")

    def labelled(self, label: str, field: Field) -> Widget:
        return Horizontal(Label(text(label)), field, classes="field")

    def ending(self, **buttons: str) -> Iterator[Widget]:
        """Each button runs the action that it is given under."""
        row = (Button(text(label), name=action, compact=True) for action, label in buttons.items())
        yield Horizontal(*row, classes="buttons")
        yield self.outcome

    def report(self, content: Content) -> None:
        self.outcome.update(content)
        self.call_after_refresh(self.outcome.scroll_visible, animate=False)

    def on_input_submitted(self) -> None:
        self.screen.focus_next()

    async def on_button_pressed(self, event: Button.Pressed) -> None:
        await self.run_action(event.button.name or "")
