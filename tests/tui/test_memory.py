import pytest

from rembric_hooks.events import Turn
from rembric_hooks.store.memories import save_memory
from rembric_hooks.store.projects import key_id
from rembric_hooks.store.records import Memory
from rembric_hooks.store.turns import Conversation, add_turn
from rembric_installer.tui.memory import PAGE
from tests.benchmarks.corpus import fill
from tests.support.past_sessions import claude_session, contents
from tests.support.tui import running

HOSTILE = "[/b] [@click=app.quit]go[/] \x1b[2J\x9b31m"


@pytest.fixture
def stored(sandbox):
    with sandbox.store() as store:
        shop, blog = key_id(store, "shop"), key_id(store, "blog")
        save_memory(store, Memory("Refunds go through Stripe.", shop, host="claude", created_at=100))
        save_memory(store, Memory("Posts are in Markdown.", blog, host="codex", created_at=200))
        for at, prompt in enumerate(("Why is the refund late?", "Who owns the queue?"), 300):
            add_turn(store, Conversation(shop, "codex", "s1"), Turn(prompt, "A lock was held.", (), at))


def listed(tui):
    return [hit.memory.headline.split()[0] for hit in tui.pane.results.items]


async def test_search_follows_each_key_and_keys_are_text_in_the_field(stored):
    async with running() as tui:
        await tui.press("4")
        assert listed(tui) == ["Who", "Why", "Posts", "Refunds"]
        await tui.press("/")
        await tui.type("refu")
        assert sorted(listed(tui)) == ["Refunds", "Why"]
        await tui.press("down")
        assert tui.pane.results.rows.highlighted == 1
        await tui.press("ctrl+u")
        await tui.type('qx1"(*')
        assert "Nothing matches." in tui.words


async def test_filters_by_project_host_and_kind_add_up(stored):
    async with running() as tui:
        await tui.press("4", "p", "end", "enter")
        assert listed(tui) == ["Who", "Why", "Refunds"]
        await tui.press("t", "down", "enter")
        assert listed(tui) == ["Refunds"]
        await tui.press("h")
        await tui.click("Codex")
        assert listed(tui) == []


async def test_forgetting_asks_and_then_erases_a_memory_or_its_session(sandbox, stored):
    async with running() as tui:
        await tui.press("4", "G", "x", "enter")
        assert len(listed(tui)) == 4
        await tui.press("x", "y")
        assert listed(tui) == ["Who", "Why", "Posts"]
        await tui.press("g", "X", "y")
        assert listed(tui) == ["Posts"]
    assert not any(b"Stripe" in path.read_bytes() for path in sandbox.folders.data.glob("memory*"))


async def test_the_end_of_the_list_brings_more(sandbox):
    with sandbox.store() as store:
        fill(store, key_id(store, "shop"), PAGE + 5)
    async with running() as tui:
        await tui.press("4", "G")
        assert len(listed(tui)) == PAGE + 5
        assert tui.pane.results.rows.highlighted == PAGE - 1


async def test_stored_text_is_neither_markup_nor_escapes(sandbox):
    with sandbox.store() as store:
        row = key_id(store, "[/i]\x1b[1m")
        save_memory(store, Memory(HOSTILE, row, title=HOSTILE, host="[/u]\x1b"))
    async with running() as tui:
        for keys in (["4"], ["enter"], ["x"], ["n", "escape", "p"], ["end", "enter"]):
            await tui.press(*keys)
            assert "[/b] [@click=app.quit]go[/]" in tui.screen or keys[-1] == "p"
            assert not {"\x1b", "\x9b"} & set(tui.screen)
        assert "[/i]" in tui.screen


async def test_looking_makes_no_store_and_a_damaged_one_is_reported(sandbox):
    async with running() as tui:
        await tui.press("4", "5")
        assert not sandbox.folders.data.exists()
        sandbox.folders.data.mkdir(parents=True)
        (sandbox.folders.data / "memory.sqlite3").write_text("not a database" * 100)
        for key in "45":
            await tui.press(key)
            assert "The store cannot be used" in tui.words


async def test_what_a_hook_injected_is_shown_with_its_reason(sandbox):
    shop = sandbox.repository()
    sandbox.run("rembric-memory", "add", "Refunds go through Stripe.", cwd=shop)
    assert "Stripe" in sandbox.hook("claude", "SessionStart", shop, source="startup")
    async with running() as tui:
        await tui.press("5")
        assert "claude SessionStart" in tui.words
        assert "Refunds go through Stripe. Why: the brief" in tui.words


async def test_an_install_offers_past_sessions_and_only_the_ticked_project_is_imported(sandbox):
    shop, blog = sandbox.repository("shop"), sandbox.repository("blog")
    claude_session(sandbox, shop, "Why is the refund late?", session="a")
    claude_session(sandbox, blog, "Which theme do we use?", session="b")
    async with running() as tui:
        await tui.press("enter", "enter")
        assert "Press i to start with your 2 past sessions" in tui.words
        await tui.press("i")
        await tui.click("shop")
        await tui.press("enter")
        assert "Imported 1 new turn from 1 session." in tui.words
        await tui.press("enter", "enter", "4")
        assert listed(tui) == ["Why"]
    assert contents(sandbox, cwd=blog) == []


async def test_with_no_past_sessions_the_import_says_so():
    async with running() as tui:
        await tui.press("4", "i")
        assert "No past sessions were found." in tui.words
        await tui.press("enter")
        assert "Nothing is remembered yet" in tui.words
