import os

import pytest

from rembric_installer.tui import hosts
from tests.support.tui import running


@pytest.mark.parametrize(("key", "meaning"), [("1", "Take ours out"), ("4", "Forget its whole session")])
async def test_help_lists_the_keys_of_the_tab_beneath(key, meaning):
    async with running() as tui:
        await tui.press(key)
        assert "? Help q Quit" in tui.words  # The footer fits in 80 columns.
        await tui.press("?")
        assert meaning in tui.words
        await tui.press("escape")
        assert meaning not in tui.words


async def test_arrows_go_round_the_tabs():
    async with running() as tui:
        await tui.press("left")
        assert "Nothing has been injected yet" in tui.words
        await tui.press("right", "right")
        assert "Skills registry" in tui.words


async def test_a_light_terminal_gets_light_colours_and_d_switches():
    os.environ["COLORFGBG"] = "0;15"
    async with running() as tui:
        assert not tui.app.current_theme.dark
        await tui.press("d")
        assert tui.app.current_theme.dark


async def test_the_report_of_a_bug_shows_no_variables(monkeypatch, capfd):
    def buggy(machine):
        token = "-".join(["hidden", "value"])
        raise ZeroDivisionError(len(token))

    with pytest.raises(Exception, match="ZeroDivisionError"):
        async with running() as tui:
            monkeypatch.setattr(hosts, "_read_status", buggy)
            await tui.press("r")
    report = capfd.readouterr().err
    assert "in buggy" in report
    assert "hidden-value" not in report
