"""The product's speed targets. Many rows may answer to one target, and the worst of them is its result."""

from typing import NamedTuple


class Target(NamedTuple):
    work: str
    most: float


EVENT = Target("Any event but a prompt, worker warm", 2)
PROMPT = {
    10_000: Target("Prompt with recall, 10,000 memories", 2.5),
    100_000: Target("Prompt with recall, 100,000 memories", 4),
}
SHIM_EVENT = Target("Any event but a prompt, through a shim", 2)
SHIM_PROMPT = Target("Prompt through a shim, 10,000 memories", 2.5)
REMOTE_PROMPT = Target("What a prompt adds to a backend's own time", 2)
HUNG_PROMPT = Target("Prompt, once the backend is known to hang", 2.5)
FIRST_EVENT = Target("First event, no worker", 15)
WORKER_MEMORY = Target("Worker's memory", 35)
LOCAL_START = Target("`rembric-mcp` to its tool list, local", 1 / 6)
BRIDGED_START = Target("`rembric-mcp` to its tool list, bridged", 1 / 3)
MCP_MEMORY = Target("`rembric-mcp`'s memory", 1 / 3)
STATUS = Target("`--status`", 0.75)
UPDATE = Target("`--update` with nothing to do", 1)
INSTALL = Target("First install, seven hosts", 5)
JSON_EDIT = Target("Editing a JSON or JSONC config", 1)
OTHER_EDIT = Target("Editing a TOML or YAML config", 3)
FIRST_FRAME = Target("TUI, first frame", 1.5)
TYPING = Target("TUI, search as you type", 2)
IMPORT = Target("`import-sessions`", 3)
IMPORT_MEMORY = Target("`import-sessions`, memory", 100)
