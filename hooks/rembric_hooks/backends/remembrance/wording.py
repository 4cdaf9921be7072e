"""What the model is told. Only ids that ``replies.ID`` has passed appear outside the frame."""

import json
from collections.abc import Callable, Sequence

from rembric_hooks.backends.base import Note
from rembric_hooks.backends.remembrance.ledger import RATE_QUERY, RATE_RESULT
from rembric_hooks.backends.remembrance.replies import Match
from rembric_hooks.events import Json
from rembric_hooks.redact import redact_ends

DESCRIPTION_CHARACTERS = 160
DEBTS_NAMED = 2  # more would leave no room for what the next prompt recalls
NO_OTHER_ROUTE = "If denied, try no other route."

Spell = Callable[[str], str]


def note(match: Match) -> Note:
    """The ids come first, so that a cut never takes them."""
    words = redact_ends(match.description, DESCRIPTION_CHARACTERS).split()
    description = " ".join(words)[:DESCRIPTION_CHARACTERS]
    text = f"result_id {match.result_id}: {description}" if match.result_id else description
    return Note(match.slug, text, f"Remembrance {match.kind}", why=f"a {match.tier} match in the registry")


def open_a_match(found: Sequence[Match], query_id: str, organisation_only: bool, spell: Spell) -> str:
    tools = " or ".join(dict.fromkeys(spell(f"get_{match.kind}") for match in found))
    ids = f" (query_id {query_id})" if query_id else ""
    policy = " Use no public skills: your organisation allows only its own." if organisation_only else ""
    return f"If a Remembrance match fits, open it with {tools}{ids}.{policy}"


def query_yourself(client_context: Json, spell: Spell) -> str:
    return (
        f"If the task involves a service, framework or deployment, first call {spell('query_skills')} "
        f"with a general summary of it and client_context {json.dumps(client_context)}. {NO_OTHER_ROUTE}"
    )


def give_feedback(debts: Sequence[Sequence[str]], spell: Spell) -> str:
    calls = []
    for tool, query_id, result_id in debts[-DEBTS_NAMED:]:
        ids = f"query_id {query_id}" + (f", result_id {result_id}" if result_id else "")
        purpose = {RATE_QUERY: "rate the matches", RATE_RESULT: "say whether it helped"}.get(
            tool, "send the lesson"
        )
        calls.append(f"{purpose} with {spell(tool)} ({ids})")
    return f"Remembrance awaits feedback: {'; '.join(calls)}. {NO_OTHER_ROUTE}"
