"""Whether a prompt merits a query to the registry, and under which labels.

The labels are the registry's own. A prompt that matches none stays on this machine.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

SHORTEST_PROMPT = 8
LONGEST_FOLLOW_UP = 80
WORD = re.compile(r"[a-z0-9]+")


def _terms(**labelled: str) -> Mapping[str, frozenset[str]]:
    """A term is one word, or two joined by a hyphen."""
    return {label: frozenset(terms.split()) for label, terms in labelled.items()}


# In each table the first label that matches comes first.
REASONS = _terms(
    external_service="""
        auth0 aws azure buildkite circleci cloudflare datadog firebase fly-io gcp github-actions
        gitlab-ci heroku jenkins mcp-server mpp netlify paypal sendgrid sentry shopify stripe supabase
        twilio vercel x402 anthropic-api anthropic-sdk claude-api claude-sdk gemini-api openai-api
        openai-sdk mongodb-atlas""",
    tool_or_framework="""
        angular bullmq cypress django docker dockerfile drizzle esbuild fastapi flask graphql helm jest
        kafka kubernetes laravel mongodb next-js nextjs node-js nodejs npm playwright pnpm postgres
        postgresql prisma react redis sqlalchemy svelte terraform turbopack typescript vite vitest vue
        webpack""",
    workflow_shape="""
        backfill build-error build-failure ci deploy deploying deployment migrate migrating migration
        monitoring observability pipeline provision release rollback roll-back schema-upgrade""",
    ui_or_dashboard_work="""
        a11y accessibility css dashboard frontend front-end layout modal navbar popover redesign
        responsive sidebar tailwind tooltip ui usability ux""",
    third_party_integration="configure integrate integrating integration oauth set-up setup webhook",
)
DOMAINS = _terms(
    mpp="mpp x402",
    agent_commerce="billing checkout payment paypal stripe",
    web_ui_qa="a11y accessibility css cypress dashboard frontend layout modal playwright responsive ui ux",
    deployment="ci deploy deploying deployment docker github-actions heroku netlify rollback vercel",
    database="backfill database drizzle migration mongodb postgres postgresql prisma redis schema sql",
    mcp="mcp",
)
CONSTRAINTS = _terms(
    mcp="mcp",
    setup="configure install set-up setup",
    api_key="api-key credential",
    troubleshooting="broken crash debug error fail failed failing failure",
    ci="ci circleci github-actions pipeline",
    deployment="deploy deploying deployment rollback",
    payment="billing checkout payment stripe",
    migration="backfill migrate migrating migration",
    qa="cypress playwright qa",
    frontend="css frontend layout react tailwind ui",
)

# The user has chosen a skill, or wants a fact, a web search or ideas.
NOT_A_TASK = re.compile(
    r"remembrance://skills/|/remembrance:use|invoke_skill|\buse (?:the )?remembrance skill\b"
    r"|^(?:what|who|when|where)(?:'s| is| are| was| were)\b"
    r"|\bsearch (?:the web|the internet|online)\b|\bweb search\b|\bbrainstorm"
)
FOLLOW_UP = re.compile(
    r"\b(?:continue|proceed|carry on|keep going|go ahead|go on|go for it|do it|do that|try again"
    r"|(?:fix|address) (?:it|that|this|these|those|them)|re-?run|run (?:it|them|the tests) again)\b"
)


@dataclass(frozen=True)
class Task:
    reason: str
    domain: str
    constraints: tuple[str, ...]


def classify(prompt: str) -> Task | None:
    text = _plain(prompt)
    if not _may_be_task(text):
        return None
    words = WORD.findall(text)
    terms = {*words, *(word.removesuffix("s") for word in words)}
    terms.update(map("-".join, pairwise(words)))
    reasons = [label for label, known in REASONS.items() if known & terms]
    if not reasons:
        return None
    domain = (*_labels(DOMAINS, terms), "agent-skills")[0]
    return Task(reasons[0], domain, _labels(CONSTRAINTS, terms))


def is_follow_up(prompt: str) -> bool:
    """A short prompt whose task only the model, which has the conversation, can state."""
    text = _plain(prompt)
    return _may_be_task(text) and len(text) <= LONGEST_FOLLOW_UP and bool(FOLLOW_UP.search(text))


def _plain(prompt: str) -> str:
    return " ".join(prompt.lower().replace("’", "'").split())


def _may_be_task(text: str) -> bool:
    return len(text) >= SHORTEST_PROMPT and not NOT_A_TASK.search(text)


def _labels(table: Mapping[str, frozenset[str]], terms: set[str]) -> tuple[str, ...]:
    return tuple(label.replace("_", "-") for label, known in table.items() if known & terms)
