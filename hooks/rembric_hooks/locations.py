"""Our folders as plain strings, the same ones that platformdirs names.

The hook client and the marketplace plugin cannot import that library, so it serves as the test oracle.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

APP = "rembric-install"
XDG_DEFAULTS = {"config": ".config", "data": ".local/share", "state": ".local/state"}


def pin_name(kind: str) -> str:
    """The variable through which a launcher carries a folder as it was resolved at install."""
    return f"REMBRIC_INSTALL_{kind.upper()}"


def locate(kind: str, environ: "Mapping[str, str]", platform: str = sys.platform) -> str:
    """The ``config``, ``data`` or ``state`` folder."""
    if pinned := environ.get(pin_name(kind)):
        return pinned
    home = home_of(environ, platform)
    if platform == "win32":
        return os.path.join(environ.get("LOCALAPPDATA") or os.path.join(home, "AppData", "Local"), APP)
    base = environ.get(f"XDG_{kind.upper()}_HOME", "").strip()
    if not os.path.isabs(base):
        default = "Library/Application Support" if platform == "darwin" else XDG_DEFAULTS[kind]
        base = os.path.join(home, default)
    return os.path.join(base, APP)


def home_of(environ: "Mapping[str, str]", platform: str = sys.platform) -> str:
    return environ.get("USERPROFILE" if platform == "win32" else "HOME") or os.path.expanduser("~")
