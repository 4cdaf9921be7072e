"""Starts one of the runtime's programs by path: ``python -I -S start.py PROGRAM [ARGUMENT...]``.

This file is compiled again for every hook event, so it stays a few lines long.
"""

import sys

PROGRAMS = {"hook": "client", "mcp": "mcp.main", "worker": "worker", "keychain": "keychain"}

if __name__ == "__main__":
    root = __file__[: -len("/rembric_hooks/start.py")]
    sys.path += [root, root + "/vendor"]
    __import__("rembric_hooks." + PROGRAMS[sys.argv.pop(1)], fromlist=["main"]).main()
