"""Lets the doctor say why a server is not even tried."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rembric_hooks.errors import RembricError
from rembric_hooks.mcp.upstream import Caller, Upstream

if TYPE_CHECKING:
    from rembric_hooks.health import Check


class CheckedUpstream(Upstream):
    """Its refusals read ``cause; remedy``."""

    role: str

    def checks(self, caller: Caller) -> Sequence["Check"]:
        from rembric_hooks.backends.remembrance.outbound import scrub
        from rembric_hooks.health import Check

        try:
            self.target(caller)
        except RembricError as error:
            cause, _, remedy = scrub(str(error), caller.environ).partition("; ")  # reports get published
            return [Check(f"{self.role}-setup", "fail", cause, remedy)]
        return ()
