"""opencode. The brief goes in the system prompt, where it outlives a compaction in the middle of a turn."""

from rembric_hooks.dialects.shim import ShimDialect
from rembric_hooks.events import EventName


class OpencodeDialect(ShimDialect):
    host = agent = "opencode"
    notifies = frozenset({EventName.PROMPT})
    editing_tools = frozenset({"apply_patch", "edit", "multiedit", "patch", "write"})

    def tool_name(self, server: str, tool: str) -> str:
        return f"{server}_{tool.replace('.', '_')}"
