"""Calls that a prompt waits for. A fault costs one wait, is told once, and never reaches the session."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from rembric_hooks.breaker import Breaker
from rembric_hooks.credentials import TokenCache
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.folders import Folders
from rembric_hooks.problems import clear_notice, log_problem, raise_notice
from rembric_hooks.responses import Response

RECALL_SECONDS = 2.0
VERIFY_SECONDS = 10.0
TOKEN_REMEDY = "save a valid one with rembric-install --backend NAME --token-stdin"

Answer = TypeVar("Answer")


def breaker(folders: Folders, identity: object) -> Breaker:
    """``identity`` covers the address and the credential, so that mending either is noticed at once."""
    return Breaker(folders, repr(identity))


def attempt(
    folders: Folders, code: str, title: str, identity: object, call: Callable[[], Answer]
) -> Answer | None:
    """The call's answer; None if it failed, or if it failed lately and so was not made."""
    service, notice = breaker(folders, identity), f"{code}-down:{title}"
    if service.is_down:
        return None
    try:
        answer = call()
    except RembricError as error:
        service.failed()
        log_problem(folders, code, f"{title}: {error}")
        raise_notice(folders, notice, f"{title} is not being searched for now: {error}")
        return None
    service.succeeded()
    clear_notice(folders, notice)
    return answer


def required_token(tokens: TokenCache, environ: Mapping[str, str], seconds: float) -> str:
    if token := tokens.get(environ, seconds):
        return token
    raise RembricError(f"no key is saved for this URL; {TOKEN_REMEDY}")


def failure(response: Response, key_remedy: str) -> str:
    """In our own words: a server's might repeat the key, or pose as ours."""
    if response.status in (401, 403):
        return f"it refused the key (HTTP {response.status}); {key_remedy}"
    if response.status == 429:
        return "its rate limit is reached (HTTP 429)"
    return f"it answered HTTP {response.status}" + ("; check the URL" if response.status < 405 else "")


def json_reply(response: Response, key_remedy: str, *fields: str) -> Json:
    """It must have one of the fields, if any are named."""
    if response.status >= 300:
        raise RembricError(failure(response, key_remedy))
    reply = response.json()
    if not isinstance(reply, dict) or (fields and reply.keys().isdisjoint(fields)):
        raise RembricError("its reply is not the JSON expected; check the URL")
    return reply
