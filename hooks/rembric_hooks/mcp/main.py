"""``rembric-mcp``: the MCP server that hosts start, on standard input and output."""

import argparse
import os
import signal
import sys
from contextlib import suppress

from rembric_hooks import __version__
from rembric_hooks.folders import Folders
from rembric_hooks.installed import FROM_PLUGIN, is_installed
from rembric_hooks.mcp.host import Host
from rembric_hooks.mcp.server import Server
from rembric_hooks.mcp.service import Service
from rembric_hooks.mcp.setup import MEMORY_SERVER
from rembric_hooks.runtime import MANIFESTS

ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def main() -> None:
    registries = sorted(path.stem for path in (MANIFESTS / "registries").glob("*.toml"))
    parser = argparse.ArgumentParser(prog="rembric-mcp", description="Memory tools over MCP on stdio.")
    parser.add_argument("--host", default="", help="the agent that starts this server, such as codex")
    parser.add_argument(
        "--server", default=MEMORY_SERVER, choices=[MEMORY_SERVER, *registries], help="whose tools to serve"
    )
    parser.add_argument("--version", action="version", version=__version__)
    options = parser.parse_args()

    host = Host(sys.stdout.buffer)
    spare = FROM_PLUGIN in os.environ and is_installed(options.host, Folders.resolve(os.environ))
    # One with no name has no tools. To exit would show in the host as a broken server.
    service = Service("" if spare else options.server, host, options.host, os.environ)
    with suppress(KeyboardInterrupt):
        _on_ending_signals(signal.default_int_handler)
        Server(host, service).serve(sys.stdin.buffer)
    _on_ending_signals(signal.SIG_IGN)  # hosts send several, and a child has yet to be ended
    service.close()
    os._exit(0)  # a thread may be stuck writing to a host that no longer reads


def _on_ending_signals(handler: "signal._HANDLER") -> None:
    for number in ENDING_SIGNALS:
        signal.signal(number, handler)
