"""Our own words to the model. ``tools`` maps a role to the name that this host's model knows."""

import re
from collections.abc import Mapping

Tools = Mapping[str, str]

USAGE = {
    "save": "When a decision, fix or preference is settled, save it with {}.",
    "search": "When earlier work may matter, search with {}.",
    "get": "Open an id with {}.",
    "summary": "After substantial work, call {}.",
}
OUR_COMMAND = re.compile(r"[/$]rembric[:_/-]")
ASKS_TO_SAVE = re.compile(r"(?:^|[.!,:;] |please |and )(?:remember (?:that|this)\b|remember:|from now on\b)")
ASKS_TO_RECALL = re.compile(
    r"\b(?:remember|recall|remind me|last (?:time|session)|previous session|acuérdate|qué hicimos"
    r"|(?:what|why|how|where) (?:did|have|were) we|did we (?:decide|agree|settle|discuss|choose))\b"
)
SCANNED_CHARACTERS = 600


def usage(tools: Tools) -> str:
    sentences = [sentence.format(tools[role]) for role, sentence in USAGE.items() if role in tools]
    opening = "You share a lasting memory with the user's other coding agents."
    return " ".join((opening, *sentences)) if sentences else ""


def after_compaction(tools: Tools) -> str:
    tool = tools.get("summary") or tools.get("save")
    return (
        f"The context was just compacted: record the goal, decisions and open work with {tool}."
        if tool
        else ""
    )


def after_work(tools: Tools) -> str:
    if "save" not in tools:
        return ""
    return (
        f"Nothing has been saved for a while. If this work settled a decision, a root cause or a preference, "
        f"save it with {tools['save']}; otherwise carry on."
    )


def for_prompt(prompt: str, tools: Tools) -> str:
    opening = prompt[:SCANNED_CHARACTERS].lower()
    if OUR_COMMAND.match(opening):
        return ""
    if ASKS_TO_SAVE.search(opening):
        return f"The user wants this kept: save it with {tools['save']}." if "save" in tools else ""
    if "search" in tools and ASKS_TO_RECALL.search(opening):
        return f"The user refers to earlier work: search with {tools['search']} before you answer."
    return ""
