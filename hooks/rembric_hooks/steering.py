"""The variables that say where a session's data goes.

Some hosts hand them to hooks and not to MCP servers. So the hooks note them on the session, and
``rembric-mcp`` follows. Of a secret, only the name is noted.
"""

import os
import re
from collections.abc import Mapping

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json

STEERING = "steering"  # in a session's extras
SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$")


def steering(environ: Mapping[str, str], *manifests: Json) -> dict[str, str]:
    """Those that are set, with an empty value for a secret."""
    names = ["REMBRIC_PROJECT_SLUG"]
    for manifest in manifests:
        names += [*manifest.get("env_vars", ()), *manifest.get("variables", {}).values()]
    values = {name: environ[name] for name in names if stated(environ, name)}
    return {name: "" if _is_secret(name, value) else value for name, value in values.items()}


def followed(environ: Mapping[str, str], noted: Mapping[str, str]) -> tuple[dict[str, str], tuple[str, ...]]:
    """The environment with what only the hooks were given, and the names of the secrets that it lacks."""
    missing = {name: value for name, value in noted.items() if not stated(environ, name)}
    withheld = tuple(name for name, value in missing.items() if not value)
    return {**environ, **{name: value for name, value in missing.items() if value}}, withheld


def stated(environ: Mapping[str, str], name: str) -> str:
    value = environ.get(name, "").strip()
    return "" if value.startswith("${") else value  # a placeholder that the host found no value for


def withheld_error(name: str, choice: str) -> RembricError:
    return RembricError(
        f"nothing was sent: this host gives {name} to its hooks but not to its MCP servers. "
        f"With that variable set, run `rembric-install {choice}` again, and restart the agent"
    )


def _is_secret(name: str, value: str) -> bool:
    """A URL may hold a password, or a key in its query."""
    return bool(SECRET_NAME.search(name)) or (not os.path.isabs(value) and ("@" in value or "?" in value))
