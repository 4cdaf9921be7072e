"""What a check found. Every text in it is safe to publish."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rembric_hooks.health import Status
from rembric_installer.host_plan import Action

SEVERITY: tuple[Status, ...] = ("fail", "warn", "pass", "skip")
# From causes to effects. A rule's own id stands with "switches".
ORDER = (
    *("settings", "install", "runtime", "permissions", "store", "fts5", "set-aside", "outbox", "worker"),
    *("log", "project", "backend", "rembric-project", "registry"),
    *("version", "config", "home", "entries", "switches", "approval", "hook", "mcp", "events"),
)


class Repair(NamedTuple):
    """A run of the engine, for the finding's host if it has one; or files to close to other users."""

    action: Action | None = None
    overwrites: bool = False  # something that the user changed, and so waits for --yes
    exposed: tuple[Path, ...] = ()


class Finding(NamedTuple):
    id: str
    host: str  # empty for what belongs to no one host
    status: Status
    summary: str
    fix: str = ""
    repair: Repair | None = None

    @property
    def fixable(self) -> bool:
        """Whether the remedy is ours to apply, with nothing of the user's lost."""
        return self.repair is not None and not self.repair.overwrites


def overall(findings: Iterable[Finding]) -> Status:
    return min(["pass", *(finding.status for finding in findings)], key=SEVERITY.index)


def report_order(finding: Finding) -> tuple[str, int]:
    return finding.host, ORDER.index(finding.id if finding.id in ORDER else "switches")
