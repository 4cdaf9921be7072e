"""The parts that screens are made of."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, TypeVar

from textual import getters
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical, VerticalScroll
from textual.content import Content
from textual.events import Click
from textual.message import Message
from textual.widget import Widget
from textual.widgets import OptionList, Static

from rembric_installer.tui.text import MUTED, joined, text
from rembric_installer.tui.work import WorkingApp

Item = TypeVar("Item")


class Pane(Vertical):
    """One of the home screen's tabs."""

    app = getters.app(WorkingApp)

    def enter(self) -> None:
        """Called each time that it comes into view."""
        self.screen.set_focus(self.query(Rows).first())
        self.reload()

    def returned(self, answer: object) -> None:
        """Called when a screen that it opened has closed."""
        self.reload()

    def action_reload(self) -> None:
        self.reload()

    def reload(self) -> object:
        raise NotImplementedError


class Rows(OptionList):
    """A list that leaves Enter to its screen. Only a click selects."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
        Binding("g", "first", show=False),
        Binding("G", "last", show=False),
    ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action.startswith("page"):  # Textual cannot page through a list that it has yet to lay out.
            return bool(self.scrollable_content_region)
        return action != "select"


class Reader(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
    ]

    def __init__(self, content: Content | None = None) -> None:
        self.body = Static(content or "")
        super().__init__(self.body)

    def show(self, content: Content) -> None:
        if not (isinstance(shown := self.body.content, Content) and content.is_same(shown)):
            self.body.update(content)
            self.scroll_home(animate=False)


class Browser(Container, Generic[Item]):
    """A list of items, and all about the one under the cursor."""

    def __init__(
        self, row: Callable[[Item], Content], detail: Callable[[Item], Content], heading: str = ""
    ) -> None:
        super().__init__()
        self.items: Sequence[Item] = ()
        self.rows, self.reader = Rows(), Reader()
        headings = [Static(text(heading), classes="heading")] if heading else []
        self.message = Static(classes="message")
        self.frame = Vertical(*headings, self.rows, self.message, classes="frame")
        self._row, self._detail = row, detail

    def compose(self) -> ComposeResult:
        yield self.frame
        yield self.reader

    @property
    def current(self) -> Item | None:
        return self.items[self.rows.highlighted or 0] if self.items else None

    def show(self, items: Sequence[Item], title: str, *, at: int | None = None) -> None:
        """The cursor stays where it is, unless ``at`` moves it."""
        at = (self.rows.highlighted or 0) if at is None else at
        self.items, self.frame.border_title = items, text(title)
        self.set_class(not items, "-empty")
        self.rows.set_options(map(self._row, items))
        self.rows.highlighted = min(at, len(items) - 1) if items else None
        self._show_current()

    def say(self, title: str, message: Content) -> None:
        """In place of any items."""
        self.show((), title)
        self.message.update(message)

    def on_option_list_option_highlighted(self) -> None:
        self._show_current()

    def _show_current(self) -> None:
        if (item := self.current) is not None:
            self.reader.show(self._detail(item))


class Checklist(Browser[str]):
    """Its items are names, which can be ticked."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "tick", "Tick", tooltip="Tick or untick this row; a click does too"),
        Binding("a", "tick_all", "All", tooltip="Tick every row, or none"),
    ]

    class Changed(Message):
        """``chosen`` may be different."""

    def __init__(self, row: Callable[[str], Content], detail: Callable[[str], Content], heading: str) -> None:
        super().__init__(lambda name: joined(self._box(name), row(name)), detail, f"    {heading}")
        self.ticked: set[str] = set()

    @property
    def chosen(self) -> list[str]:
        """The ticked ones, or with none the one under the cursor."""
        if self.ticked:
            return [name for name in self.items if name in self.ticked]
        return [] if self.current is None else [self.current]

    def on_option_list_option_highlighted(self) -> None:
        self.post_message(self.Changed())

    def on_option_list_option_selected(self) -> None:
        self.action_tick()

    def action_tick(self) -> None:
        if self.current is not None:
            self._set_ticked(self.ticked ^ {self.current})

    def action_tick_all(self) -> None:
        self._set_ticked(set() if self.ticked else set(self.items))

    def _set_ticked(self, names: set[str]) -> None:
        self.ticked = names
        for index, name in enumerate(self.items):
            self.rows.replace_option_prompt_at_index(index, self._row(name))
        self.post_message(self.Changed())

    def _box(self, name: str) -> Content:
        return text("[x] ", "bold $primary") if name in self.ticked else text("[ ] ", MUTED)


class Prompt(Static):
    """What Enter will do, in words. Its owner's ``proceed`` action runs on a click too."""

    def __init__(self, owner: Widget) -> None:
        super().__init__()
        self._owner, self._width = owner, 0

    def offer(self, action: str, remark: Content | None = None) -> None:
        button = text(f" Enter: {action} ", "bold reverse $primary") if action else ""
        self.update(joined(button, remark or "", by="  "))
        self._width = len(button)

    async def on_click(self, event: Click) -> None:
        if (offset := event.get_content_offset(self)) and offset.x < self._width:
            await self._owner.run_action("proceed")
