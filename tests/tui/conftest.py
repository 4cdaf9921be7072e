import os

import pytest

from tests.support.installer import put


@pytest.fixture(autouse=True)
def two_hosts(sandbox):
    """Claude Code and Codex are here, each with a config of the user's."""
    sandbox.environ["REMBRIC_SYSTEM_ROOT"] = os.environ["REMBRIC_SYSTEM_ROOT"] = str(sandbox.root)
    put(sandbox.home / ".claude" / "settings.json", {"model": "opus"})
    put(sandbox.home / ".codex" / "config.toml", '# mine\nmodel = "gpt-5"\n')
