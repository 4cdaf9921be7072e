"""What to volunteer for a prompt: the best of the ranking, and only if it is about the same thing."""

from collections.abc import Sequence
from itertools import islice

from rembric_hooks.store import index
from rembric_hooks.store.candidates import Candidate, distinct
from rembric_hooks.store.closeness import is_close
from rembric_hooks.store.database import Store
from rembric_hooks.store.passages import excerpt, is_question
from rembric_hooks.store.query import parse
from rembric_hooks.store.ranking import Ranking
from rembric_hooks.store.reading import Tone
from rembric_hooks.store.records import ANSWER_MARK, Filter, Kind
from rembric_hooks.store.search import Hit
from rembric_hooks.store.turns import Conversation
from rembric_hooks.store.vocabulary import COMMON, spellings

POSTINGS, CANDIDATES, MOST_NOTES = 120, 10, 3
EXCERPT_LENGTH = 280


def recall(
    store: Store, conversation: Conversation, prompt: str, *, since: float = 0.0, files: Sequence[str] = ()
) -> list[tuple[Hit, str]]:
    """Usually nothing; else up to three memories, each with the passage that matters.

    What the conversation has said ``since`` its last compaction is still before the model, and left out.
    """
    clauses = parse(prompt)
    if all(clause.weight <= COMMON and clause.tone != Tone.QUESTION for clause in clauses):
        return []
    ranking = Ranking(store, clauses, Filter(conversation.project_id, with_user=True), POSTINGS, files)
    ranking.leave_out(*index.thread_range(store, **vars(conversation), since=since))
    # A further page is read only where some of the first are superseded, archived or nothing new.
    ranked = ranking.best(CANDIDATES, 4 * CANDIDATES)
    news = islice((each for each in ranked if _is_news(each, conversation, since)), CANDIDATES)
    relevant = (each for each in news if is_close(each, ranking.matches))
    return [(Hit.of(each), _passage(each)) for each in islice(distinct(relevant), MOST_NOTES)]


def _is_news(candidate: Candidate, conversation: Conversation, since: float) -> bool:
    row = candidate.row
    if (row["host"], row["session"]) == (conversation.host, conversation.session):
        return bool(row["created_at"] < since)
    unanswered = row["kind"] == Kind.TURN and ANSWER_MARK not in row["content"]
    return candidate.deliberate or not (unanswered and is_question(row["content"]))


def _passage(candidate: Candidate) -> str:
    wanted = {
        spelling: posting.worth
        for posting in candidate.matched
        for spelling in spellings(posting.needles[0].strip())
    }
    title, content = candidate.row["title"], candidate.row["content"]
    heading = f"{title}: " if title and title not in content else ""
    return heading + excerpt(content, wanted, EXCERPT_LENGTH)
