"""The events that begin a model's context: a session's start, and compaction."""

from rembric_hooks.handlers import nudges
from rembric_hooks.handlers.exchange import Exchange


def session_start(exchange: Exchange) -> None:
    source, state = exchange.event.source, exchange.state
    if source == "compact" and state.context_used:
        _new_context(exchange, compacted=True)
    elif source == "reload" and state.compacted:
        return  # this context's brief goes with a prompt, which such a host keeps
    elif source == "reload":
        _new_context(exchange, compacted=False)
    elif source == "clear":
        _new_context(exchange, compacted=False)
        state.compacted_at = exchange.at  # some hosts keep the session's id, though its turns are gone
    elif source == "fork":
        state.forked_at = exchange.at
        state.briefed = True  # a fork inherits its parent's context, brief and all
    give_brief(exchange)


def pre_compact(exchange: Exchange) -> None:
    _new_context(exchange, compacted=True)
    exchange.transcript_due = True


def post_compact(exchange: Exchange) -> None:
    # Hosts announce one compaction with up to three events, in differing orders; only the first resets.
    if exchange.state.context_used:
        _new_context(exchange, compacted=True)
    if not exchange.event.summary:
        exchange.transcript_due = True
    elif not exchange.state.off_until:  # or it would retell what was said then
        exchange.backend.record_summary(exchange.scope, exchange.event.summary)


def give_brief(exchange: Exchange) -> None:
    """Once for each context, at the first event whose reply reaches the model."""
    state, notes = exchange.state, exchange.lookups.brief
    if not exchange.can_inject or (state.briefed and (notes is None or not state.brief_awaited)):
        return
    advice = []
    if not state.briefed:
        usage = nudges.usage(exchange.tools)
        advice = [usage, usage and exchange.dialect.tools_hint]
        if state.compacted:
            advice.append(nudges.after_compaction(exchange.tools))
    if notes is None:
        notes = exchange.backend.brief(exchange.scope, wait=False)
    brief = exchange.compose(advice, notes or (), exchange.settings.budget.brief_tokens, "the brief")
    if exchange.dialect.resends_brief:
        state.standing_brief = "\n".join(filter(None, (state.standing_brief, brief)))
    else:
        exchange.context.append(brief)
    state.briefed, state.brief_awaited = True, notes is None


def _new_context(exchange: Exchange, *, compacted: bool) -> None:
    state = exchange.state
    state.briefed = state.brief_awaited = state.context_used = False
    state.compacted, state.standing_brief, state.shown = compacted, "", []
    if compacted:
        state.compacted_at = exchange.at
