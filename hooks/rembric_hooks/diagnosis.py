"""Why a server gave no answer, in words that are safe to publish: the error itself is not quoted."""

from collections.abc import Mapping
from os.path import basename

from rembric_hooks.mcp.upstream import UpstreamError

CONNECT = "connect again with `rembric-install --{role} {name}`"
NEW_TOKEN = "give a valid one: `rembric-install --{role} {name} --token-stdin`"
CHECK_ADDRESS = f"check its URL or command, and {CONNECT}"

# Causes that have no kind of their own, by a phrase in our message for each.
PHRASES = {
    "refused the token": ("refused the token", NEW_TOKEN),
    "no token is saved": ("has no token saved", NEW_TOKEN),
    "no key is saved": ("has no token saved", NEW_TOKEN),
    "the token command": ("gets no token from the token command", "run that command by hand, and mend it"),
    "the keychain": ("gets no token from the keychain", f"unlock the keychain, or {NEW_TOKEN}"),
    "which was not found": ("needs {program}, which was not found", f"install it, and {CONNECT}"),
    "to its hooks but not": ("lacks a secret that only the hooks are given", f"with it set, {CONNECT}"),
    "certificate": ("has a certificate that is not trusted", "name its authority's file in SSL_CERT_FILE"),
    "is open to others": (
        "is paused: {shared}/config.json is open to others",
        "chmod 600 {shared}/config.json",
    ),
    "changed by others": ("is paused: {shared} can be changed by others", "chmod 700 {shared}"),
    "another registry": ("is paused: its key belongs to another registry", f"{CONNECT}, which says how"),
    "names a private host": ("is paused: its host is private", "set REMEMBRANCE_ALLOW_PRIVATE_REGISTRY=true"),
    "config.json": ("is paused: {shared}/config.json is not valid", "mend or remove {shared}/config.json"),
}
KINDS = {
    "unreachable": ("cannot be reached or started", f"start it; if it has moved, {CONNECT}"),
    "timeout": ("gave no MCP answer in time", f"restart it; if that does not help, {CHECK_ADDRESS}"),
    "unauthorized": PHRASES["refused the token"],
    "http": ("answered HTTP {status}", f"read the server's log; if it has moved, {CONNECT}"),
    "exited": ("exits when it is started", f"{CONNECT}, which shows its last words"),
    "too-large": ("sent a reply over the size limit", CHECK_ADDRESS),
    "protocol": ("does not speak MCP", CHECK_ADDRESS),
}
UNKNOWN = ("cannot be used as it is set up", f"{CONNECT}, which says why")


def diagnose(error: BaseException, role: str, name: str, environ: Mapping[str, str]) -> tuple[str, str]:
    """The cause, as the end of a sentence that starts with the server's name, and the remedy."""
    kind, status = _kind(error)
    # Any other kind of error may hold the server's own words.
    phrases = PHRASES if kind in ("", "unreachable") else {}
    cause, fix = next(
        (each for phrase, each in phrases.items() if phrase in str(error)), KINDS.get(kind, UNKNOWN)
    )
    program = str(error).partition(" needs ")[2].partition(", which was not found")[0]
    shared = f"{'$XDG_CONFIG_HOME' if environ.get('XDG_CONFIG_HOME') else '~/.config'}/{name}"
    words = {"role": role, "name": name, "status": status, "shared": shared, "program": basename(program)}
    return cause.format_map(words), fix.format_map(words)


def _kind(error: BaseException | None) -> tuple[str, int]:
    """Of the error, or of the one that it was raised for."""
    from rembric_hooks.mcp.protocol import RpcError
    from rembric_hooks.responses import DeadlineError, NetworkError, TooLargeError

    classes = {
        DeadlineError: "timeout",
        TooLargeError: "too-large",
        NetworkError: "unreachable",
        RpcError: "protocol",
    }
    while error:
        if isinstance(error, UpstreamError):
            return error.kind, error.status
        if status := getattr(error, "status", 0):
            return "http", status
        if kinds := [kind for known, kind in classes.items() if isinstance(error, known)]:
            return kinds[0], 0
        error = error.__context__
    return "", 0
