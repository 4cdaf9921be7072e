"""Whether the installer has set a host up, so that another route into that host can stand aside."""

import json

from rembric_hooks.folders import Folders

FROM_PLUGIN = "REMBRIC_MARKETPLACE"  # set by marketplace/run


def is_installed(host: str, folders: Folders) -> bool:
    try:
        return host in json.loads(folders.receipt.read_bytes())["hosts"]
    except (OSError, ValueError, LookupError, TypeError):
        return False
