"""Drives the TUI in this process."""

import asyncio
from contextlib import asynccontextmanager

from textual.events import Paste

from rembric_installer.machine import this_machine
from rembric_installer.tui.app import InstallerApp

PATIENCE_SECONDS = 60


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def pane(self):
        return self.app.screen_stack[0].pane

    @property
    def screen(self):
        """The text that a user sees."""
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def words(self):
        """The same on one line and without frames, for a sentence that may be wrapped."""
        return " ".join(self.screen.translate(dict.fromkeys(map(ord, "│┃▊▎"), " ")).split())

    async def press(self, *keys):
        """Each key waits for the work that the one before it started."""
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def type(self, text):
        await self.pilot.press(*text)
        await self.settle()

    async def paste(self, *values):
        """Each goes into a field, and Enter leads to the next."""
        for value in values:
            self.app.post_message(Paste(value))
            await self.settle()
            await self.press("enter")

    async def click(self, words):
        """On the first place where the screen shows them."""
        y, line = next((y, line) for y, line in enumerate(self.screen.splitlines()) if words in line)
        await self.pilot.click(offset=(line.index(words), y))
        await self.settle()

    async def settle(self):
        """Until no worker runs, but for one that waits for an answer on another screen."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            quiet = 0
            while quiet < 2 and self.app.is_running:
                await self.pilot.pause(0.01)
                busy = any(not each.is_finished and self._is_in_view(each.node) for each in self.app.workers)
                quiet = 0 if busy else quiet + 1

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not condition():
                await asyncio.sleep(0.01)

    def _is_in_view(self, node):
        return self.app.screen in node.ancestors_with_self


@asynccontextmanager
async def running(size=(80, 24)):
    app = InstallerApp(this_machine())
    app.animation_level = "none"
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(pilot)
        await driver.until(lambda: driver.pane.hosts.items or driver.pane.hosts.message.content)
        await driver.settle()
        yield driver
