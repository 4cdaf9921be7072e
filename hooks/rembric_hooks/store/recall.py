"""What to volunteer for a prompt: the best of the ranking, and only if it is about the same thing."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

from rembric_hooks.store import index
from rembric_hooks.store.database import Store
from rembric_hooks.store.passages import excerpt, is_question
from rembric_hooks.store.postings import Matches, Posting
from rembric_hooks.store.query import parse
from rembric_hooks.store.ranking import Candidate, Ranking, distinct
from rembric_hooks.store.records import ANSWER_MARK, Filter, Kind
from rembric_hooks.store.search import Hit
from rembric_hooks.store.turns import Conversation
from rembric_hooks.store.vocabulary import COMMON, spellings

POSTINGS, CANDIDATES, MOST_NOTES = 120, 10, 3
EXCERPT_LENGTH = 280
LEAST_EVIDENCE = 0.75
LEAST_CLOSENESS = 0.65
OPENING = 120  # in characters of terms: how far a memory takes to name its subject
PASSING = 0.7  # what a word counts for that it mentions only once, and later
DECISION_LENIENCE, QUESTION_LENIENCE = 1.2, 1.3
OTHER_SENTENCES = 0.3  # how much it matters that a memory says nothing on the rest of a prompt
PARTS = 0.25  # what the further parts of one identifier or path add


def recall(
    store: Store, conversation: Conversation, prompt: str, *, since: float = 0.0, files: Sequence[str] = ()
) -> list[tuple[Hit, str]]:
    """Usually nothing; else up to three memories, each with the passage that matters.

    What the conversation has said ``since`` its last compaction is still before the model, and left out.
    """
    clauses, asks = parse(prompt), is_question(prompt)
    if not asks and all(clause.weight <= COMMON for clause in clauses):
        return []
    ranking = Ranking(store, clauses, Filter(conversation.project_id, with_user=True), POSTINGS, files)
    ranking.leave_out(*index.thread_range(store, **vars(conversation), since=since))
    # A further page is read only where some of the first are superseded, archived or nothing new.
    ranked = ranking.best(CANDIDATES, 4 * CANDIDATES)
    news = islice((each for each in ranked if _is_news(each, conversation, since)), CANDIDATES)
    relevant = (each for each in news if _is_close(each, ranking.matches, asks=asks))
    return [(Hit.of(each), _passage(each)) for each in islice(distinct(relevant), MOST_NOTES)]


def _is_close(candidate: Candidate, matches: Matches, *, asks: bool) -> bool:
    """Like a cosine: what the memory matches, over the root of all that the prompt says."""
    rarity = {each: matches.rarity(each, candidate.standing) for each in matches.postings}
    matched = [each for each in candidate.matched if each.clause.sentence >= 0]
    evidence = _total((each, rarity[each] * _prominence(candidate, each)) for each in matched)
    evidence *= (DECISION_LENIENCE if candidate.deliberate else 1) * (QUESTION_LENIENCE if asks else 1)
    if evidence < LEAST_EVIDENCE:
        return False
    sentences = {each.clause.sentence for each in matched}
    whole = _total(
        (each, rarity[each] * (1 if each.clause.sentence in sentences else OTHER_SENTENCES))
        for each in rarity
    )
    return evidence / math.sqrt(whole) >= LEAST_CLOSENESS


def _total(shares: Iterable[tuple[Posting, float]]) -> float:
    by_word = defaultdict(list)
    for posting, share in shares:
        by_word[posting.clause.word].append(share * posting.clause.weight)
    return sum(max(parts) + PARTS * (sum(parts) - max(parts)) for parts in by_word.values())


def _prominence(candidate: Candidate, posting: Posting) -> float:
    terms, needle = candidate.row["terms"], posting.needles[0]
    return 1.0 if candidate.deliberate or needle in terms[:OPENING] or terms.count(needle) > 1 else PASSING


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
