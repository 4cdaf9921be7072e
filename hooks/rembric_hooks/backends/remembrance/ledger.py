"""What a session has asked of the registry, and the outcomes and feedback that it owes in return."""

import time
from dataclasses import dataclass, field

from rembric_hooks.events import Json
from rembric_hooks.store.sessions import Session

NAME = "remembrance"
KEPT = 20
DIRECTIVE_SECONDS = 30 * 60
RESULTS_IN_OUTCOME = 3

# The tools that settle a debt.
RATE_QUERY = "submit_query_feedback"
RATE_RESULT = "submit_feedback"
SEND_LESSON = "submit_remembrance"


@dataclass
class Ledger:
    queries: Json = field(default_factory=dict)  # by id: where it went, and the results eligible and opened
    debts: list[list[str]] = field(default_factory=list)  # tool, query id and result id
    closed: list[list[str]] = field(default_factory=list)  # settled or raised, so never owed again
    denied: list[str] = field(default_factory=list)  # tools that the host refused
    directive: str = ""
    directive_at: float = 0.0

    @classmethod
    def of(cls, session: Session) -> "Ledger":
        return cls(**session.extras.get(NAME, {}))

    def save(self, session: Session) -> None:
        self.queries = dict(list(self.queries.items())[-KEPT:])
        self.debts, self.closed = self.debts[-KEPT:], self.closed[-4 * KEPT :]
        session.extras[NAME] = vars(self)

    def expect_outcome(self, query_id: str, destination: str, eligible: list[str]) -> None:
        entry = {"destination": destination, "eligible": eligible, "opened": [], "reported": False}
        self.queries.setdefault(query_id, entry)

    def opened(self, query_id: str, result_id: str) -> None:
        query = self.queries.get(query_id)
        if query and result_id in query["eligible"] and result_id not in query["opened"]:
            query["opened"] = [*query["opened"], result_id][:RESULTS_IN_OUTCOME]

    def reported(self, query_id: str) -> None:
        if query_id in self.queries:
            self.queries[query_id]["reported"] = True

    def take_outcomes(self) -> Json:
        """The queries that have no outcome yet, which from now on count as reported."""
        due = {query_id: query for query_id, query in self.queries.items() if not query["reported"]}
        for query_id in due:
            self.reported(query_id)
        return due

    def owe(self, tool: str, query_id: str, result_id: str = "") -> None:
        debt = [tool, query_id, result_id]
        if debt not in self.debts and debt not in self.closed:
            self.debts.append(debt)

    def settle(self, tool: str, query_id: str, result_id: str = "") -> None:
        debt = [tool, query_id, result_id]
        self.debts = [other for other in self.debts if other != debt]
        self.closed.append(debt)

    def take_debts(self) -> list[list[str]]:
        """Each debt is raised once, and never for a tool that was denied."""
        debts, self.debts = self.debts, []
        self.closed += debts
        return [debt for debt in debts if debt[0] not in self.denied]

    def direct(self, directive_id: str) -> None:
        self.directive, self.directive_at = directive_id, time.time()

    def take_directive(self) -> str:
        """The directive that a query made now would follow, if there is one."""
        directive, self.directive = self.directive, ""
        return directive if time.time() - self.directive_at < DIRECTIVE_SECONDS else ""
