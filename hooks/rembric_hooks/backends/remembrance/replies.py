"""Reads what the registry answers, whether directly or as a host reports a tool's result."""

import json
import re
from dataclasses import dataclass
from typing import Any

from rembric_hooks.events import Json
from rembric_hooks.limits import REPLY_BYTES
from rembric_hooks.mcp.protocol import member, objects

# Ids are repeated in our own words, outside the frame, so nothing else may pass for one.
ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:/-]{0,127}")
WRAPPERS = ("body", "structuredContent", "result", "content", "text", "output")
DEEPEST_WRAPPING = 8
REFUSAL = re.compile(r"\b(?:denied|blocked|rejected|declined|not (?:allowed|permitted))\b", re.IGNORECASE)
REFUSER = re.compile(r"\b(?:policy|permission|administrator|user|hook|approval)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Match:
    kind: str  # "skill" or "resource"
    slug: str
    result_id: str
    tier: str
    description: str


@dataclass(frozen=True)
class Result:
    """A tool's result: the registry's own reply if the call worked."""

    body: Json | None
    denied: bool = False  # by the host or the user, not by the registry


def id_of(value: Json, key: str) -> str:
    found = value.get(key)
    return found if isinstance(found, str) and ID.fullmatch(found) else ""


def organisation_only(reply: Json) -> bool:
    access = member(reply, "skill_access")
    return access.get("public_skills_allowed") is False or access.get("policy") == "org_only"


def matches(reply: Json, limit: int) -> list[Match]:
    """The results worth showing, at most ``limit`` of each kind, the high matches first."""
    skills, resources = (list(filter(_worth_showing, objects(reply, key))) for key in ("skills", "resources"))
    if organisation_only(reply):
        skills = [skill for skill in skills if skill.get("source") == "org_overlay"]
    found = [_match("skill", each) for each in skills[:limit]]
    found += [_match("resource", each) for each in resources[:limit]]
    return sorted(found, key=lambda match: match.tier != "high")


def eligible_results(reply: Json) -> list[str] | None:
    """The results that an outcome may credit; None if the registry wants no outcome."""
    outcome = member(reply, "task_outcome")
    if outcome.get("available") is not True:
        return None
    listed = outcome.get("eligible_result_ids")
    ids = listed[:40] if isinstance(listed, list) else [reply.get("result_id")]
    return [each for each in ids if isinstance(each, str) and ID.fullmatch(each)]


def decoded(value: Any) -> Any:
    """Hosts report JSON as such, or as text, perhaps after a heading of their own."""
    if not isinstance(value, str) or len(value) > REPLY_BYTES:
        return value
    for start in sorted({value.find("{"), value.find("[")} - {-1}):
        try:
            return json.JSONDecoder().raw_decode(value, start)[0]
        except (ValueError, RecursionError):
            continue
    return value


def read_result(value: Any) -> Result:
    failed = False
    for _ in range(DEEPEST_WRAPPING):
        value = decoded(value)
        if isinstance(value, list) and value:
            value = value[0]
            continue
        if not isinstance(value, dict):
            break
        status = value.get("status")
        if value.get("ok") is False or (isinstance(status, int) and status >= 400):
            return Result(None)
        failed = failed or bool(value.get("isError") or value.get("is_error") or value.get("error"))
        wrapper = next((key for key in (*WRAPPERS, "error") if value.get(key)), None)
        if wrapper is None or "query_id" in value or "slug" in value:
            return Result(None if failed else value)
        value = value[wrapper]
    text = value[:400] if isinstance(value, str) else ""
    denied = bool(REFUSAL.search(text) and REFUSER.search(text))
    return Result(None if failed or denied else {}, denied)


def _worth_showing(result: Json) -> bool:
    tier = result.get("match_tier")
    if (
        not id_of(result, "slug")
        or tier == "exploratory"
        or member(result, "applicability").get("fit") == "unlikely"
    ):
        return False
    why = member(result, "why_matched")
    signals = [why.get("lexical_signal"), why.get("semantic_signal")]
    if tier != "possible" or not any(signals):
        return True
    return "strong" in signals or (signals == ["moderate", "moderate"] and bool(why.get("domain_match")))


def _match(kind: str, result: Json) -> Match:
    description = result.get("description")
    return Match(
        kind,
        id_of(result, "slug"),
        id_of(result, "result_id"),
        "high" if result.get("match_tier") == "high" else "possible",
        description if isinstance(description, str) else "",
    )
