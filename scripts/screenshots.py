"""Takes the README's screenshot, of the real program in an invented home.

python scripts/screenshots.py           writes docs/images/hosts.svg
python scripts/screenshots.py FOLDER    writes every screen there: 80x24 and 120x40, dark and light
"""

import asyncio
import os
import re
import sys
import tempfile
from contextlib import contextmanager
from itertools import product
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(REPOSITORY))

from rembric_hooks.lifecycle import stop_workers  # noqa: E402
from rembric_hooks.project import resolve_project  # noqa: E402
from rembric_hooks.settings import ProjectSettings  # noqa: E402
from rembric_hooks.store.projects import project_id  # noqa: E402
from tests.support.histories import histories, replay  # noqa: E402
from tests.support.installer import install, put  # noqa: E402
from tests.support.past_sessions import claude_session  # noqa: E402
from tests.support.sandbox import Sandbox  # noqa: E402
from tests.support.tui import running  # noqa: E402

AGENTS = {  # each program's package, the file that states its version, and an invented version
    "claude": ("@anthropic-ai/claude-code", "package.json", "2.1.360"),
    "codex": ("@openai/codex", "package.json", "0.177.0"),
    "cursor": ("cursor", "product.json", "3.2.11"),
    "code": ("code", "product.json", "1.120.1"),
    "opencode": ("opencode-ai", "package.json", "1.19.2"),
}
PORTABLE = {  # fonts that are at hand, at the size that fills a cell, and spaces that no viewer drops
    "Fira Code,": "Menlo, DejaVu Sans Mono, Consolas,",
    "font-size: 20px": "font-size: 20.26px",
    "<svg ": '<svg xml:space="preserve" ',
}
SIZES = ((80, 24), (120, 40))
BACKGROUNDS = {"dark": "15;0", "light": "0;15"}


@contextmanager
def invented_home(**variables):
    with tempfile.TemporaryDirectory() as root:
        box = Sandbox(Path(root))
        for program, (package, facts, version) in AGENTS.items():
            put(box.root / program / "bin" / program, "#!/bin/sh\n").chmod(0o755)
            put(box.root / program / facts, {"name": package, "version": version})
            box.environ["PATH"] += f":{box.root / program / 'bin'}"
        put(box.home / ".claude" / "settings.json", {"model": "opus"})
        put(box.home / ".codex" / "config.toml", 'model = "gpt-5"\n')
        os.environ.clear()
        os.environ.update(box.environ, REMBRIC_SYSTEM_ROOT=root, **variables)
        try:
            yield box
        finally:
            stop_workers(box.folders)


def remember(box):
    shop = box.home / "shop"
    with box.store() as store:
        row = project_id(store, resolve_project(shop, box.environ, ProjectSettings()))
        replay(store, row, history := histories("tuning")["shop"])
    box.hook("claude", "SessionStart", shop, source="startup")
    box.hook("codex", "UserPromptSubmit", shop, session="session-2", prompt=history["relevant"][0][0])


def save(tui, path):
    svg = tui.app.export_screenshot()
    path.parent.mkdir(parents=True, exist_ok=True)
    svg = re.sub(r"@font-face \{[^}]*\}", "", svg)  # They would be fetched from the web.
    for old, new in PORTABLE.items():
        svg = svg.replace(old, new)
    path.write_text(svg, encoding="utf-8")


async def readme():
    with invented_home():
        install("--host", "claude,cursor,opencode")
        async with running((92, 25)) as tui:
            save(tui, REPOSITORY / "docs" / "images" / "hosts.svg")


async def tour(folder, size, colours):
    with invented_home(COLORFGBG=BACKGROUNDS[colours]) as box:
        for name in ("shop", "firmware"):
            claude_session(box, box.repository(name), "Why does the build fail?", session=name)
        async with running(size) as tui:

            async def shoot(name, *keys):
                await tui.press(*keys)
                save(tui, folder / f"{name}-{size[0]}-{colours}.svg")

            await shoot("hosts")
            await shoot("help", "?")
            await shoot("review", "escape", "enter")
            await shoot("diff", "j", "j")
            await shoot("done", "enter")
            await shoot("import", "i", "space")
            remember(box)
            (box.home / ".cursor" / "hooks.json").unlink()
            await shoot("installed", "escape", "enter")
            await shoot("uninstall", "x", "enter")
            await shoot("backend", "n", "escape", "2", "j", "j", "enter", "ctrl+t")
            await shoot("custom", "escape", "j", "j", "enter")
            await shoot("server", "escape", "G", "enter")
            await shoot("doctor", "escape", "3")
            await shoot("memory", "4", "/", *"refund")
            await shoot("filter", "escape", "h")
            await shoot("injected", "escape", "5")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        asyncio.run(readme())
    for folder, size, colours in product(sys.argv[1:], SIZES, BACKGROUNDS):
        asyncio.run(tour(Path(folder), size, colours))
