"""The events of a turn: its prompt, its tool calls and its end."""

import os
from dataclasses import replace

from rembric_hooks.events import ToolCall, Turn
from rembric_hooks.handlers import nudges
from rembric_hooks.handlers.context import give_brief
from rembric_hooks.handlers.exchange import SERVER, Exchange, Lookups
from rembric_hooks.intake import MOST_FILES


def look_up(exchange: Exchange) -> Lookups:
    """The slow part of a prompt, which runs before its transaction."""
    scope, prompt, state = exchange.scope, exchange.event.prompt, exchange.state
    lookups = Lookups()
    if state.brief_awaited or not state.briefed:
        lookups = replace(lookups, brief=exchange.backend.brief(scope, wait=True) or ())
    if not prompt:
        return lookups
    recalled = exchange.backend.recall(scope, prompt) if exchange.settings.budget.prompt_tokens else ()
    return replace(
        lookups, recalled=recalled, advice=exchange.registry.advise(scope, prompt, exchange.registry_tool)
    )


def prompt(exchange: Exchange) -> None:
    state, text, lookups = exchange.state, exchange.event.prompt, exchange.lookups
    state.context_used = True
    give_brief(exchange)
    if not text:
        state.turn_id = state.prompt = ""  # the next answer belongs to no prompt of the user's
        return
    _begin_turn(exchange, text)
    exchange.backend.record_turn(exchange.scope, _turn(exchange), finished=False)
    if not exchange.can_inject:
        return
    tokens = exchange.settings.budget.prompt_tokens
    advice = [nudges.for_prompt(text, exchange.tools), *state.pending_nudges, lookups.advice.nudge]
    state.pending_nudges = []
    notes = [*lookups.recalled[:1], *lookups.advice.notes, *lookups.recalled[1:]]
    shown = list(state.shown)
    exchange.context.append(exchange.compose(advice, notes, tokens, "the prompt"))
    if exchange.dialect.forgets_recall:
        state.shown = shown
    exchange.registry.advised(exchange.scope, lookups.advice)


def tool_used(exchange: Exchange) -> None:
    state, call = exchange.state, exchange.event.tool or ToolCall("")
    state.turn_used_tools = True
    files = exchange.scope.project.relative(call.changed_files, exchange.scope.session.folder)
    state.turn_files = _with_newest(state.turn_files, files)
    state.files = _with_newest(state.files, files)
    tools = exchange.backend.tools(exchange.scope)
    if any(
        exchange.dialect.calls(call, SERVER, tools[role]) for role in ("save", "summary") if role in tools
    ):
        state.unsaved_work = 0
    else:
        state.unsaved_work += 1
    exchange.registry.tool_used(
        exchange.scope, call, lambda tool: exchange.dialect.calls(call, exchange.registry.server, tool)
    )
    if exchange.event.subagent:
        return
    state.context_used = True
    if state.compacted:
        give_brief(exchange)
    if exchange.can_inject and (nudge := _work_nudge(exchange, exchange.settings.nudges.after_tools)):
        exchange.context.append(
            exchange.compose([nudge], (), exchange.settings.budget.prompt_tokens, "unsaved work")
        )


def stop(exchange: Exchange) -> None:
    """Never injects: text returned from here would make the host continue the turn."""
    state, answer = exchange.state, exchange.event.answer
    state.context_used = True
    seen_prompt = bool(state.turn_id)
    exchange.transcript_due = not (answer and seen_prompt) and not state.answered
    if answer and not (seen_prompt or state.off_until or os.path.isfile(exchange.event.transcript)):
        _begin_turn(exchange, "")
    if state.turn_id and (answer or not state.answered):
        exchange.backend.record_turn(exchange.scope, _turn(exchange, answer), finished=True)
        state.answered = bool(answer)
    threshold = exchange.settings.nudges.after_tools
    owed = (
        _work_nudge(exchange, -(-threshold // 2) if state.turn_files else threshold),
        exchange.registry.turn_ended(exchange.scope, exchange.registry_tool),
    )
    state.pending_nudges = list(dict.fromkeys(filter(None, (*state.pending_nudges, *owed))))[-2:]


def session_end(exchange: Exchange) -> None:
    state = exchange.state
    exchange.scope.session.ended_at = exchange.at
    exchange.transcript_due = not state.answered
    exchange.backend.session_ended(exchange.scope)
    state.turn_id = state.prompt = ""


def _begin_turn(exchange: Exchange, text: str) -> None:
    state = exchange.state
    state.turn_id, state.turn_at, state.prompt = exchange.id, exchange.at, text
    state.turn_files, state.turn_used_tools, state.answered = [], False, False


def _turn(exchange: Exchange, answer: str = "") -> Turn:
    state = exchange.state
    return Turn(state.prompt, answer, tuple(state.turn_files), state.turn_at, state.turn_id)


def _work_nudge(exchange: Exchange, threshold: int) -> str:
    state = exchange.state
    rested = exchange.at - state.nudged_at >= exchange.settings.nudges.every_minutes * 60
    if not (rested and 0 < threshold <= state.unsaved_work):
        return ""
    state.unsaved_work, state.nudged_at = 0, exchange.at
    return nudges.after_work(exchange.tools)


def _with_newest(known: list[str], new: tuple[str, ...]) -> list[str]:
    return [*(path for path in known if path not in new), *new][-MOST_FILES:]
