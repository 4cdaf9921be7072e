"""What ``rembric-install`` with no arguments starts on a terminal."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from rembric_installer.display import harmless
from rembric_installer.machine import Machine, this_machine
from rembric_installer.tui.home import Home
from rembric_installer.tui.themes import DARK, LIGHT, theme_for
from rembric_installer.tui.work import WorkingApp


class InstallerApp(WorkingApp):
    TITLE = "rembric-install"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark", "help", "Help"),
        Binding("q", "quit", "Quit"),
        Binding("d", "toggle_dark", show=False),
        # Before a field's own, which would copy a token to the clipboard.
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]

    def __init__(self, machine: Machine) -> None:
        theme = theme_for(machine.environ)
        super().__init__(machine, ansi_color=theme.ansi)
        for each in (DARK, LIGHT, theme):
            self.register_theme(each)
        self.theme = theme.name

    def get_default_screen(self) -> Home:
        return Home()

    def action_toggle_dark(self) -> None:
        if not self.no_color:
            self.theme = (LIGHT if self.current_theme.dark else DARK).name

    def action_help(self) -> None:
        from rembric_installer.tui.help import Help

        self.push_screen(Help(self.screen))


def main() -> int:
    app = InstallerApp(this_machine())
    app.run()
    for line in app.parting_words:
        print(harmless(line))
    return app.return_code or 0
