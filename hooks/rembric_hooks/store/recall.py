"""What to volunteer for a prompt: the best of the ranking, and only if it is about the same thing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

from rembric_hooks.store.database import Store
from rembric_hooks.store.passages import excerpt
from rembric_hooks.store.query import parse
from rembric_hooks.store.records import Filter
from rembric_hooks.store.search import Candidate, Hit, Ranking, distinct
from rembric_hooks.store.turns import Conversation

POSTINGS, CANDIDATES, MOST_NOTES = 200, 16, 3
EXCERPT_LENGTH = 280


@dataclass(frozen=True)
class Context:
    """What the model already has in front of it."""

    conversation: Conversation
    since: float = 0.0  # the last compaction
    files: Sequence[str] = ()
    shown: Collection[str] = ()


def recall(store: Store, context: Context, prompt: str) -> list[tuple[Hit, str]]:
    """Usually nothing; else up to three memories, each with the passage that matters."""
    clauses = parse(prompt)
    if not any(clause.weight > 0.5 for clause in clauses):
        return []
    where = Filter(context.conversation.project_id, with_user=True)
    ranking = Ranking(store, clauses, where, POSTINGS, context.files)
    asked = sum(each.rarity * each.clause.weight for each in ranking.postings)
    relevant = (
        each for each in ranking.page(CANDIDATES) if _is_relevant(each, asked) and not _is_held(each, context)
    )
    return [(each.hit(), _passage(each)) for each in islice(distinct(relevant), MOST_NOTES)]


def _is_held(candidate: Candidate, context: Context) -> bool:
    row, conversation = candidate.row, context.conversation
    own = (row["host"], row["session"]) == (conversation.host, conversation.session)
    return own and row["created_at"] >= context.since


def _is_relevant(candidate: Candidate, asked: float) -> bool:
    evidence = sum(each.rarity * each.clause.weight for each in candidate.matched)
    return (evidence >= 0.6 and evidence / asked >= 0.45) or (evidence >= 1.5 and evidence / asked >= 0.25)


def _passage(candidate: Candidate) -> str:
    wanted = {
        each.clause.terms[0].rstrip("*i"): each.rarity * each.clause.weight for each in candidate.matched
    }
    return excerpt(candidate.row["content"], wanted, EXCERPT_LENGTH)
