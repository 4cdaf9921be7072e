"""What went wrong in a session: a bounded log for the doctor, and notices that the user sees once.

Both are plain files, so that they still work when the store does not.
"""

import json
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rembric_hooks.folders import Folders, make_private
from rembric_hooks.limits import KB
from rembric_hooks.redact import redact

LOG_BYTES = 256 * KB
MESSAGE_CHARACTERS = 600


@dataclass(frozen=True)
class Problem:
    at: float
    code: str
    message: str


def log_problem(folders: Folders, code: str, message: str) -> None:
    """``code`` is a fixed word such as ``payload``, safe to publish; the message may hold paths."""
    line = json.dumps(vars(Problem(round(time.time(), 3), code, redact(message)[:MESSAGE_CHARACTERS])))
    with suppress(OSError):
        make_private(folders.state)
        with open(folders.log, "a", encoding="utf-8", opener=_private) as log:
            log.write(line + "\n")
            full = log.tell() > LOG_BYTES
        if full:
            folders.log.replace(_older_log(folders))


def log_bug(folders: Folders, error: BaseException) -> None:
    """Logs where an unexpected error arose, but not its message, which may quote the session."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    log_problem(folders, "bug", f"{type(error).__name__} at {places}")


def logged_problems(folders: Folders) -> list[Problem]:
    """Oldest first."""
    problems = []
    for path in (_older_log(folders), folders.log):
        with suppress(OSError):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a full disk may have cut a line short
                    problems.append(Problem(**json.loads(line)))
    return problems


def raise_notice(folders: Folders, key: str, message: str) -> bool:
    """Tell the user of a fault that only they can mend, once, until ``clear_notice``. Also logs it.

    The part of ``key`` before a colon is the log's code: ``unknown-slug:shop``. Returns False if
    the notice could not be written.
    """
    due = _notice_path(folders, key)
    if due.exists() or due.with_suffix(".shown").exists():
        return True
    log_problem(folders, key.partition(":")[0], message)
    with suppress(OSError):
        make_private(folders.state)
        make_private(due.parent)
        draft = due.with_suffix(f".{os.getpid()}")
        with open(draft, "w", encoding="utf-8", errors="replace", opener=_private) as file:
            file.write(redact(message)[:MESSAGE_CHARACTERS])
        draft.replace(due)
        return True
    return False


def clear_notice(folders: Folders, key: str) -> None:
    """The fault is mended, so its return would be news."""
    for suffix in (".due", ".shown"):
        with suppress(OSError):
            _notice_path(folders, key).with_suffix(suffix).unlink()


def take_notices(folders: Folders) -> list[str]:
    """The notices not yet shown, which from now on count as shown."""
    notices = []
    with suppress(OSError):
        for due in sorted((folders.state / "notices").iterdir()):
            if due.suffix == ".due":
                notices.append(due.rename(due.with_suffix(".shown")).read_text(encoding="utf-8"))
    return notices


def _notice_path(folders: Folders, key: str) -> Path:
    return folders.state / "notices" / (re.sub(r"[^A-Za-z0-9-]", "_", key)[-120:] + ".due")


def _older_log(folders: Folders) -> Path:
    return folders.log.with_suffix(".log.1")


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
