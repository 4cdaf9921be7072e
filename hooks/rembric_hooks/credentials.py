"""Tokens: in the keychain, else in a private file, or from a command; each bound to one URL.

A ``purpose`` is ``backend`` or ``registry``. Its record says where the token is, and keeps the variables
that lead there, for hosts that scrub them.
"""

import json
import os
import re
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rembric_hooks.errors import RembricError, UsageError
from rembric_hooks.events import Json
from rembric_hooks.folders import Folders, make_private
from rembric_hooks.locations import home_of
from rembric_hooks.processes import end_tree
from rembric_hooks.runtime import command as runtime_command

RECORD_VERSION = 1
SECONDS = 30.0  # long enough to unlock a keychain
TOKEN = re.compile(r"[!-~]{1,8192}")
DESKTOP_VARIABLES = (
    *("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "PYTHON_KEYRING_BACKEND"),
    *("HOME", "PATH", "GNUPGHOME", "PASSWORD_STORE_DIR"),
)


class CredentialError(RembricError):
    pass


def check_token(text: str) -> str:
    """A token as people paste it, without the blanks or the ``Bearer`` around it."""
    token = text.lstrip("\ufeff").strip().removeprefix("Bearer ").strip()
    if not TOKEN.fullmatch(token):
        raise UsageError(
            "a token is one line of printable ASCII with no spaces" if token else "the token is empty"
        )
    return token


def save_token(folders: Folders, purpose: str, url: str, token: str, environ: Mapping[str, str]) -> str:
    """Returns the ``token_store`` for the settings. For a token command, pass no token."""
    import tempfile

    earlier = _read_record(folders, purpose)
    desktop = {name: environ[name] for name in DESKTOP_VARIABLES if environ.get(name)}
    record: Json = {"version": RECORD_VERSION, "url": url, "store": "", "environ": desktop}
    if token:
        token, kept = check_token(token), ""
        with suppress(CredentialError):
            kept = _keychain("save", purpose, record, environ, token=token)
        record |= {"store": "keychain"} if kept == token else {"store": "file", "token": token}
    path = record_path(folders, purpose)
    make_private(folders.data)
    descriptor, draft = tempfile.mkstemp(dir=make_private(path.parent))
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            json.dump(record, file)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    if earlier.get("store") == "keychain" and (earlier["url"], "keychain") != (url, record["store"]):
        with suppress(CredentialError):
            _keychain("delete", purpose, earlier, environ)
    return str(record["store"])


def delete_token(folders: Folders, purpose: str, environ: Mapping[str, str]) -> None:
    record, path = _read_record(folders, purpose), record_path(folders, purpose)
    if record.get("store") == "keychain":
        _keychain("delete", purpose, record, environ)
    path.unlink(missing_ok=True)
    with suppress(OSError):
        path.parent.rmdir()


def load_token(
    folders: Folders,
    purpose: str,
    url: str,
    environ: Mapping[str, str],
    *,
    command: str = "",
    seconds: float = SECONDS,
) -> str:
    """The command's output, else the token saved for exactly this URL, else nothing."""
    record = _read_record(folders, purpose)
    if command:
        output = _run(command, "the token command", _child_environ(record, environ), "", seconds)
        try:
            return check_token(output.strip().partition("\n")[0])
        except UsageError as error:
            raise CredentialError(f"the token command printed no token: {error}") from None
    if record.get("url") != url:
        return ""
    if record["store"] == "keychain":
        return _keychain("load", purpose, record, environ, seconds=seconds)
    return str(record.get("token", ""))


class TokenCache:
    """``load_token`` for a process that lasts. A newly saved token is noticed at the cost of one ``stat``."""

    def __init__(self, folders: Folders, purpose: str, url: str, command: str = "") -> None:
        self._folders, self._purpose, self._url, self._command = folders, purpose, url, command
        self._cached: tuple[object, str] | None = None
        self._lock = threading.Lock()

    def get(self, environ: Mapping[str, str], seconds: float = SECONDS) -> str:
        # One load at a time, since each may ask the user for a fingerprint or a password.
        if not self._lock.acquire(timeout=seconds):
            raise CredentialError("the token is still being fetched")
        try:
            stamp, cached = self.stamp(), self._cached
            if not cached or cached[0] != stamp:
                source = (self._folders, self._purpose, self._url, environ)
                cached = self._cached = stamp, load_token(*source, command=self._command, seconds=seconds)
            return cached[1]
        finally:
            self._lock.release()

    def forget(self) -> None:
        """After a refusal: the keychain or the command may have another token by now."""
        self._cached = None

    def stamp(self) -> object:
        """Differs after each save."""
        try:
            status = record_path(self._folders, self._purpose).stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns


def record_path(folders: Folders, purpose: str) -> Path:
    # Not beside the settings, which people keep in repositories of dotfiles.
    return folders.data / "credentials" / f"{purpose}.json"


def _read_record(folders: Folders, purpose: str) -> Json:
    """A damaged record is as good as none: saving the token again mends it."""
    try:
        record = json.loads(record_path(folders, purpose).read_bytes())
    except (OSError, ValueError):
        return {}
    if not isinstance(record, dict):
        return {}
    if record.get("version", RECORD_VERSION) != RECORD_VERSION:
        raise CredentialError(f"the {purpose}'s token was saved by a newer rembric-install; upgrade this one")
    return record if record.keys() >= {"url", "store", "environ"} else {}


def _keychain(
    action: str,
    purpose: str,
    record: Json,
    environ: Mapping[str, str],
    *,
    token: str = "",
    seconds: float = SECONDS,
) -> str:
    request = json.dumps({"action": action, "account": f"{purpose} {record['url']}", "token": token})
    output = _run(
        runtime_command("keychain"), "the keychain", _child_environ(record, environ), request, seconds
    )
    answer = json.loads(output)
    if "error" in answer:
        raise CredentialError(
            f"the keychain cannot {action} the token ({answer['error']}); unlock it, or give the token again"
        )
    return str(answer["token"])


def _child_environ(record: Json, environ: Mapping[str, str]) -> dict[str, str]:
    saved: dict[str, str] = record.get("environ", {})
    # The PATH that the command was checked with comes first: a host's may lead into the repository.
    path = os.pathsep.join(filter(None, (saved.get("PATH"), environ.get("PATH")))) or os.defpath
    windows = {"SYSTEMROOT": os.environ["SYSTEMROOT"]} if "SYSTEMROOT" in os.environ else {}
    # Chromium, and so the editors built on it, hand down a bus address of "disabled:" when they have none.
    live = {name: value for name, value in environ.items() if value != "disabled:"}
    return windows | saved | live | {"PATH": path}


def _run(command: str | list[str], name: str, environ: dict[str, str], stdin: str, seconds: float) -> str:
    try:
        child = subprocess.Popen(
            command,
            shell=isinstance(command, str),  # the user's own command line, which may hold a pipe
            cwd=home_of(environ),
            env=environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        raise CredentialError(f"{name} cannot be started: {error.strerror}") from None
    with child:
        try:
            output, _ = child.communicate(stdin.encode(), seconds)
        except subprocess.TimeoutExpired:
            raise CredentialError(f"{name} did not answer within {seconds:.2g} s") from None
        finally:
            if child.returncode is None:
                end_tree(child)
    if child.returncode:
        raise CredentialError(f"{name} failed with status {child.returncode}")
    return output.decode(errors="replace")
