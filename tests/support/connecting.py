"""Steps that the tests of connecting share."""

import io
import json
from unittest import mock

from rembric_hooks.credentials import load_token
from rembric_hooks.settings import load_settings
from tests.support.installer import install, put
from tests.support.rembric_server import TOKEN

UPSTREAM_HOSTS = ("claude", "codex", "hermes", "opencode")
CODEX_CONFIG = '# mine\nmodel = "o3"\n\n[plugins."rembric@rembric"]\nenabled = true  # on\n'
HERMES_CONFIG = """\
memory:
  provider: rembric  # shared with the team
  memory_enabled: true
plugins:
  enabled: [rembric]
mcp_servers:
  rembric:
    command: npx
    args: ["-y", "@rembric/mcp-bridge"]
    env:
      REMBRIC_SERVER_URL: ${REMBRIC_SERVER_URL}
      REMBRIC_API_TOKEN: ${REMBRIC_API_TOKEN}
"""


def with_token(token, *arguments, **options):
    with mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{token}\n".encode()))):
        return install("--token-stdin", *arguments, **options)


def connect(server, *arguments, token=TOKEN, **options):
    return with_token(token, "--backend", "rembric", "--url", server.url, *arguments, **options)


def backend_of(sandbox):
    return load_settings(sandbox.folders).backend


def saved_token(sandbox, url, purpose="backend"):
    return load_token(sandbox.folders, purpose, url, sandbox.environ)


def lay_out_upstream(home, host, url, token=TOKEN):
    """What upstream's installer and manual leave. Returns the variables that its user has exported."""
    variables = {"REMBRIC_SERVER_URL": url, "REMBRIC_API_TOKEN": token}
    if host == "claude":
        plugin = "rembric@rembric"
        options = {plugin: {"options": {"server_url": url}}}
        put(home / ".claude/settings.json", {"enabledPlugins": {plugin: True}, "pluginConfigs": options})
        put(home / ".claude/.credentials.json", {"pluginSecrets": {plugin: {"api_token": token}}})
    elif host == "codex":
        put(home / ".codex/config.toml", CODEX_CONFIG)
        return variables
    elif host == "hermes":
        put(home / ".hermes/config.yaml", HERMES_CONFIG)
        put(
            home / ".hermes/.env",
            f'\ufeffexport REMBRIC_SERVER_URL="{url}/"\r\nREMBRIC_API_TOKEN={token} # me\r\n',
        )
        put(home / ".hermes/plugins/rembric/plugin.yaml", "name: rembric\nversion: 0.16.1\n")
        put(home / ".hermes/plugins/rembric/__init__.py", "# upstream's provider\n")
        put(home / ".hermes/plugins/rembric/README.md", "Upstream's.\n")
    else:
        bridge = {"type": "local", "command": ["node", f"{home}/.config/rembric/bin/rembric-bridge.mjs"]}
        config = {"mcp": {"rembric": bridge | {"environment": variables}}}
        put(home / ".config/opencode/opencode.json", json.dumps(config, indent="\t"))
        put(home / ".config/opencode/plugins/rembric.ts", "// @rembric-plugin-version 0.16.1\n").chmod(0o640)
    return {}
