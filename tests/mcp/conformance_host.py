"""The "client" that the conformance suite runs: a host that calls every tool through our bridge."""

import sys
import tempfile
from pathlib import Path

from tests.support.mcp_host import McpHost, use_backend, wait_until
from tests.support.sandbox import Sandbox


def accept_defaults(params):
    fields = params["requestedSchema"]["properties"]
    return {"action": "accept", "content": {name: field["default"] for name, field in fields.items()}}


sandbox = Sandbox(Path(tempfile.mkdtemp()))
url, *tools = reversed(sys.argv[1:])
use_backend(sandbox, url=url)
options = {"capabilities": {"elicitation": {}}, "answers": {"elicitation/create": accept_defaults}}
with McpHost(sandbox, sandbox.repository(), **options) as host:
    wait_until(lambda: {*tools} <= {*host.tools()})
    for tool in tools:
        host.text(tool, a=2, b=3)
