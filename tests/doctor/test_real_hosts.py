"""The doctor agrees with the real hosts: quiet while memory reaches the model, and not once it stops."""

import pytest

from rembric_hooks.lifecycle import stop_workers
from tests.support.doctor import checks, names_only, set_value, troubles
from tests.support.hosts import DRIVERS, quick_ones_by_default
from tests.support.hosts_memory import BRIEF, install

SWITCHES = {
    "claude": ("hooks-off", ".claude/settings.json", "disableAllHooks", True),
    "vscode": ("hooks-off", ".copilot/hooks/rembric.json", "disableAllHooks", True),
    "hermes": ("plugin-off", ".hermes/config.yaml", "plugins.disabled", ["rembric"]),
    "openclaw": ("grant", ".openclaw/openclaw.json", "plugins.entries.rembric.hooks", None),
}


@pytest.mark.real_host
@pytest.mark.parametrize("name", quick_ones_by_default(SWITCHES))
def test_a_switch_that_really_silences_the_host(sandbox, name):
    check, file, keys, value = SWITCHES[name]
    host, shop = DRIVERS[name](sandbox), sandbox.repository()
    install(sandbox, host)
    assert BRIEF in host.turn("Rename the cart.", cwd=shop).first
    stop_workers(sandbox.folders)
    found = {each["id"]: each["status"] for each in checks()}
    assert found["events"] == "pass" and set(found.values()) <= {"pass", "skip"}, found

    set_value(sandbox.home / file, keys.split("."), value)
    assert BRIEF not in host.turn("Rename the basket.", cwd=shop).first
    stop_workers(sandbox.folders)
    names_only(troubles(), (f"fail {name} {check}", file))
