"""The loop: query at a prompt, follow the model's calls, report the outcome, and ask for feedback."""

import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from rembric_hooks.backends.base import Advice, Registry, Scope, Services
from rembric_hooks.backends.live import attempt
from rembric_hooks.backends.remembrance import replies, wording
from rembric_hooks.backends.remembrance.access import Access, ConfigurationError, number, switched_on
from rembric_hooks.backends.remembrance.api import Api
from rembric_hooks.backends.remembrance.classify import Task, classify, is_follow_up
from rembric_hooks.backends.remembrance.ledger import NAME, RATE_QUERY, RATE_RESULT, SEND_LESSON, Ledger
from rembric_hooks.backends.remembrance.outbound import scrub
from rembric_hooks.backends.remembrance.replies import id_of
from rembric_hooks.backends.remembrance.reports import DIRECTIVES, OUTCOMES, Reports, query_seconds
from rembric_hooks.backends.remembrance.wording import Spell
from rembric_hooks.events import Json, ToolCall
from rembric_hooks.mcp.protocol import member
from rembric_hooks.problems import clear_notice, raise_notice

LONGEST_QUERY_SECONDS = 5.0  # the hook would give up on a longer one
SUMMARY_CHARACTERS = 1200
SCRUBBED_CHARACTERS = 8000  # far enough past the summary's end that nothing in it is cut in two
QUERY, INVOKE, REPORT = "query_skills", "invoke_skill", "report_task_outcome"
OPENING_TOOLS = ("get_skill", "get_resource")
SETTLING_TOOLS = (RATE_QUERY, RATE_RESULT, SEND_LESSON)
CONFIGURATION_NOTICE = "registry-configuration"


class RemembranceRegistry(Registry):
    def __init__(self, services: Services, manifest: Json) -> None:
        super().__init__(services, manifest)
        self._api = Api(services.folders, services.settings.registry, manifest)
        self._reports = Reports(services, self._api)

    def advise(self, scope: Scope, prompt: str, spell: Spell) -> Advice:
        # Where the model may not query, neither do we on its behalf.
        if not switched_on(scope.environ, "AUTO_QUERY") or QUERY in Ledger.of(scope.session).denied:
            return Advice()
        try:
            access = self._reports.access(scope.environ)
        except ConfigurationError as error:
            raise_notice(self.services.folders, CONFIGURATION_NOTICE, f"Remembrance is paused: {error}")
            return Advice()
        clear_notice(self.services.folders, CONFIGURATION_NOTICE)
        summary = scrub(prompt[:SCRUBBED_CHARACTERS], scope.environ).strip()[:SUMMARY_CHARACTERS]
        if task := classify(summary):
            return self._query(scope, access, task, summary, spell)
        if is_follow_up(summary):
            context = self._context(scope, "contextual_continuation") | {
                "directive_id": f"dir_{os.urandom(16).hex()}"
            }
            state = {"destination": access.destination, "directive": context}
            return Advice(nudge=wording.query_yourself(context, spell), state=state)
        return Advice()

    def advised(self, scope: Scope, advice: Advice) -> None:
        if not advice.state:
            return
        ledger, destination = Ledger.of(scope.session), advice.state["destination"]
        if context := advice.state.get("directive"):
            ledger.direct(context["directive_id"])
            self._reports.queue(scope, destination, DIRECTIVES, {"event": "shown", **context})
        else:
            _note_query(ledger, destination, advice.state["reply"], matched=bool(advice.notes))
        ledger.save(scope.session)

    def tool_used(self, scope: Scope, call: ToolCall, is_tool: Callable[[str], bool]) -> None:
        tool = next(filter(is_tool, (QUERY, INVOKE, REPORT, *OPENING_TOOLS, *SETTLING_TOOLS)), None)
        if tool is None:
            return
        ledger, result = Ledger.of(scope.session), replies.read_result(call.result)
        if result.denied:
            ledger.denied = sorted({*ledger.denied, tool})
        elif result.body is not None:
            ledger.denied = [name for name in ledger.denied if name != tool]
            if tool in (QUERY, INVOKE):
                with suppress(ConfigurationError):
                    self._note_search(scope, ledger, tool, result.body)
            else:
                _note_call(ledger, tool, replies.decoded(call.arguments), result.body)
        ledger.save(scope.session)

    def turn_ended(self, scope: Scope, spell: Spell) -> str:
        if NAME not in scope.session.extras:
            return ""
        ledger = Ledger.of(scope.session)
        outcomes, debts = ledger.take_outcomes(), ledger.take_debts()
        ledger.save(scope.session)
        if REPORT not in ledger.denied:
            for query_id, query in outcomes.items():
                outcome = _outcome(scope.session.id, query_id, query["opened"])
                self._reports.queue(scope, query["destination"], OUTCOMES, outcome)
        wanted = debts and switched_on(scope.environ, "AUTO_CONTRIBUTE")
        return wording.give_feedback(debts, spell) if wanted else ""

    def attend(self, environ: Mapping[str, str]) -> None:
        with suppress(ConfigurationError):
            self._reports.access(environ)

    def tend(self) -> float | None:
        return self._reports.deliver()

    def close(self) -> None:
        self._api.close()

    def _query(self, scope: Scope, access: Access, task: Task, summary: str, spell: Spell) -> Advice:
        limit = number(scope.environ, "AUTO_QUERY_LIMIT", 3, 1, 10)
        body = {
            "task": {"domain": task.domain, "summary": summary, "constraints": task.constraints},
            "limit": limit,
            "agent": {"provider": self.manifest["providers"].get(scope.session.host, "other")},
            "client_context": self._context(scope, task.reason),
        }
        seconds = min(query_seconds(scope.environ), LONGEST_QUERY_SECONDS)
        reply = attempt(
            self.services.folders,
            "registry",
            self.manifest["title"],
            (access.url, access.key, self._api.saved_key.stamp()),
            lambda: self._api.query(access, body, scope.environ, seconds),
        )
        if reply is None:
            self._api.saved_key.forget()
            return Advice()
        shown = scope.session.state.shown
        found = [match for match in replies.matches(reply, limit) if match.slug not in shown]
        nudge = wording.open_a_match(found, id_of(reply, "query_id"), replies.organisation_only(reply), spell)
        state = {"destination": access.destination, "reply": reply}
        return Advice([wording.note(match) for match in found], nudge if found else "", state)

    def _context(self, scope: Scope, reason: str) -> Json:
        runtime = self.manifest["runtimes"].get(scope.session.host, "other")
        return {"surface": "plugin_hook", "runtime": runtime, "trigger_reason": reason}

    def _note_search(self, scope: Scope, ledger: Ledger, tool: str, reply: Json) -> None:
        destination = self._reports.access(scope.environ).destination
        _note_query(ledger, destination, reply, matched=tool == QUERY and bool(replies.matches(reply, 1)))
        if tool == INVOKE:
            _note_opened(ledger, reply, rated=member(reply, "feedback").get("available") is not False)
        elif (query_id := id_of(reply, "query_id")) and (directive := ledger.take_directive()):
            followed = {"event": "followed", "directive_id": directive, "query_id": query_id}
            self._reports.queue(scope, destination, DIRECTIVES, followed)


def _note_query(ledger: Ledger, destination: str, reply: Json, *, matched: bool) -> None:
    if not (query_id := id_of(reply, "query_id")):
        return
    if (eligible := replies.eligible_results(reply)) is not None:
        ledger.expect_outcome(query_id, destination, eligible)
    if matched and member(reply, "query_feedback").get("available") is True:
        ledger.owe(RATE_QUERY, query_id)


def _note_opened(ledger: Ledger, ids: Json, *, rated: bool = True) -> None:
    query_id, result_id = id_of(ids, "query_id"), id_of(ids, "result_id")
    ledger.opened(query_id, result_id)
    if query_id and result_id and rated:
        ledger.owe(RATE_RESULT, query_id, result_id)


def _note_call(ledger: Ledger, tool: str, arguments: object, reply: Json) -> None:
    if not isinstance(arguments, dict):
        return
    ids = member(arguments, "interaction") or arguments
    query_id, result_id = id_of(ids, "query_id"), id_of(ids, "result_id")
    if tool in OPENING_TOOLS:
        _note_opened(ledger, ids)
    elif tool == REPORT:
        ledger.reported(query_id)
    elif tool == RATE_QUERY:
        ledger.settle(tool, query_id)
    else:
        ledger.settle(RATE_RESULT, query_id, result_id)
        if tool == SEND_LESSON:
            ledger.settle(tool, query_id, result_id)
        elif query_id and member(reply, "next_step").get("submit_remembrance_payload"):
            ledger.owe(SEND_LESSON, query_id, result_id)


def _outcome(session_id: str, query_id: str, opened: list[str]) -> Json:
    """A hook sees that the turn ended, and not whether the task succeeded."""
    session = hashlib.sha256(session_id.encode(errors="replace")).hexdigest()[:16]
    return {
        "query_id": query_id,
        "status": "completed",
        "success": None,
        "measurement_source": "plugin_observed",
        "idempotency_key": f"hook_{session}_{query_id}",
    } | ({"result_ids": opened} if opened else {})
