"""Asks Codex itself whether it trusts our hooks, as its ``/hooks`` screen does."""

import itertools
import json
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from rembric_hooks import __version__
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.processes import end_tree
from rembric_installer.doctor.findings import Finding
from rembric_installer.doctor.host_files import HostFiles
from rembric_installer.doctor.probes import running
from rembric_installer.edit import render
from rembric_installer.merge import lookup

SECONDS = 60.0
TRUST = "in Codex, open /hooks and trust the hooks that name rembric-hook"


@contextmanager
def app_server(program: str, environ: Mapping[str, str], cwd: str) -> Iterator[Callable[..., Json]]:
    """Yields ``ask(method, **params)``, which returns the result."""
    ids = itertools.count(1)

    def send(**message: object) -> None:
        assert server.stdin
        os.write(server.stdin.fileno(), json.dumps(message).encode() + b"\n")

    def ask(method: str, **params: object) -> Json:
        send(id=(number := next(ids)), method=method, params=params)
        replies = (each for each in map(json.loads, server.stdout or ()) if lookup(each, ["id"]) == number)
        result = lookup(next(replies, None), ["result"])
        if not isinstance(result, dict):
            raise RembricError(f"codex app-server gave no answer to {method}")
        return result

    with running([program, "app-server", "--config=analytics.enabled=false"], environ, cwd) as server:
        watchdog = threading.Timer(SECONDS, end_tree, [server])
        watchdog.daemon = True
        watchdog.start()
        try:
            ask("initialize", clientInfo={"name": "rembric-install", "version": __version__})
            send(method="initialized")
            yield ask
        finally:
            watchdog.cancel()


def approval(installed: HostFiles) -> Iterator[Finding]:
    if not (program := installed.detection.program):
        yield installed.finding("approval", "skip", "there is no codex program here to ask about approval")
        return
    for home in installed.homes:
        try:
            yield _verdict(installed, home, _listing(installed, program, Path(home)))
        except (RembricError, OSError, ValueError, LookupError, TypeError):
            summary = "Codex did not say whether it trusts our hooks"
            yield installed.finding(
                "approval", "warn", summary, "see that `codex` starts, and look in its /hooks"
            )


def _listing(installed: HostFiles, program: str, home: Path) -> Json:
    """Codex writes databases and skills into its home as it starts, so it is shown a copy of what counts."""
    case = installed.case
    hooks = dict(lookup(case.config(str(home / "config.toml"), "toml"), ["hooks"]) or {})
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch).resolve()
        # An approval is kept under the path of the file, in a home whose links are resolved.
        real = home.resolve() if "CODEX_HOME" in installed.homes[str(home)].context else home
        old, new = (f"{folder / 'hooks.json'}:" for folder in (real, copy))
        hooks["state"] = {key.replace(old, new): each for key, each in dict(hooks.get("state", {})).items()}
        # With plugins on, it would fetch their catalogue as it starts.
        config = render({"features": {"plugins": False}, "hooks": hooks}, "toml")
        (copy / "config.toml").write_text(config, encoding="utf-8")
        with suppress(FileNotFoundError):
            shutil.copyfile(home / "hooks.json", copy / "hooks.json")
        with app_server(program, {**case.machine.environ, "CODEX_HOME": str(copy)}, scratch) as ask:
            listing: Json = ask("hooks/list", cwds=[scratch])["data"][0]
    return listing


def _verdict(installed: HostFiles, home: str, listing: Json) -> Finding:
    ours = [hook for hook in listing["hooks"] if "rembric-hook" in str(hook.get("command"))]
    file = installed.case.shown(os.path.join(home, "hooks.json"))
    if not ours:
        fix = "start Codex and open /hooks, which shows what it objects to"
        return installed.finding("approval", "fail", f"Codex loads no hook from {file}", fix)
    for key, value, fault, fix in (
        ("trustStatus", "modified", "have changed since you approved them", TRUST),
        ("trustStatus", "untrusted", "need review", TRUST),
        ("enabled", False, "are switched off", "in Codex, open /hooks and switch them on"),
    ):
        if count := sum(hook[key] == value for hook in ours):
            summary = f"Codex skips hooks that {fault}: {count} of our {len(ours)} in {file}"
            return installed.finding("approval", "fail", summary, fix)
    return installed.finding("approval", "pass", f"Codex trusts our {len(ours)} hooks")
