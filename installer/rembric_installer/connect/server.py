"""The files of a self-hosted Rembric server. What the user has written in them is never replaced."""

import ipaddress
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from rembric_hooks.credentials import check_token
from rembric_hooks.errors import RembricError, UsageError
from rembric_hooks.runtime import MANIFESTS
from rembric_installer import files
from rembric_installer.connect.dotenv import dotenv_values
from rembric_installer.connect.server_status import remember_server
from rembric_installer.machine import Machine
from rembric_installer.reconcile import PUBLIC

# In the order that Compose looks for them.
COMPOSE_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
TEMPLATE = MANIFESTS / "server" / "docker-compose.yml"
IMAGE = b"susomejias/rembric"
TOKEN, PORT, BIND = "REMBRIC_ADMIN_TOKEN", "REMBRIC_PORT", "REMBRIC_BIND"
DEFAULTS = {PORT: "8787", BIND: "127.0.0.1"}
SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class ServerPlan:
    machine: Machine = field(repr=False)
    folder: Path
    url: str
    token: str = field(repr=False)
    changes: list[files.Change] = field(repr=False)  # list their paths, and never a diff: one holds the token
    notes: list[str]

    @property
    def steps(self) -> list[str]:
        dotenv = self.machine.short(self.folder / ".env")
        return [
            f"Sign in at {self.url}/dashboard with {TOKEN} from {dotenv}.",
            "Create a project and an agent token there.",
            f"Give it to `rembric-install --host all --backend rembric --url {self.url} --token-stdin`.",
            "In each repository, run `rembric-memory project set SLUG`.",
        ]


def plan_server(
    machine: Machine, folder: Path, *, port: int | None = None, bind: str = "", token: str = ""
) -> ServerPlan:
    """Writes nothing."""
    asked = {TOKEN: token and _admin_token(token), PORT: "" if port is None else str(port), BIND: bind}
    asked = {name: value for name, value in asked.items() if value}
    _address(DEFAULTS | asked)
    changes, notes = _compose(folder, asked)
    dotenv = folder / ".env"
    before = files.read(dotenv)
    if b"\0" in (before or b""):
        raise RembricError(f"{dotenv} is not UTF-8 text, which Compose needs; save it as UTF-8")
    present = {name: value for name, value in dotenv_values(before).items() if value}
    if differing := [name for name, value in asked.items() if present.get(name, value) != value]:
        raise RembricError(
            f"{dotenv} already has another {differing[0]}; change it there, or leave it as it is"
        )
    added = {
        name: value for name, value in ({TOKEN: secrets.token_hex(32)} | asked).items() if name not in present
    }
    if added:
        changes.append(files.Change(str(dotenv), before, _with_lines(before or b"", added), ours=""))
    values = DEFAULTS | present | added
    try:
        _admin_token(values[TOKEN])
        url, loopback = _address(values)
    except UsageError as error:
        raise RembricError(f"{dotenv}: {error}") from None
    if not loopback:
        notes.append("Other machines can reach it by plain HTTP: keep it on a private network, or add TLS.")
    if before and TOKEN in added:
        notes.append("Your .env keeps its lines, and the server will see all of them.")
    if added and any((each / ".git").exists() for each in (folder, *folder.parents)):
        notes.append("This folder is in a git repository: keep .env out of it.")
    return ServerPlan(machine, folder, url, values[TOKEN], changes, notes)


def write_server(plan: ServerPlan) -> None:
    for change in plan.changes:
        files.check_writable(change.path)
        if files.read(change.path) != change.before:
            raise RembricError(f"{change.path} has just been changed; run this again")
    for change in plan.changes:
        if change.before is not None:
            Path(change.path).chmod(change.mode)  # before the token is in it
        files.write(change.path, change.after or b"", change.mode)
    remember_server(plan.machine.folders, plan.folder, plan.url)


def _compose(folder: Path, asked: dict[str, str]) -> tuple[list[files.Change], list[str]]:
    ours = TEMPLATE.read_bytes()
    for path in (folder / name for name in COMPOSE_NAMES):
        if (content := files.read(path)) is None:
            continue
        if IMAGE not in content:
            raise RembricError(f"{path} is for something else; run this in a folder of the server's own")
        if unused := [name for name in asked if name != TOKEN and f"${{{name}".encode() not in content]:
            raise RembricError(f"{path} is yours, and does not use {unused[0]}; change its ports there")
        if BIND.encode() in content:
            return [], []
        return [], [
            f"{path.name} is yours and is kept. Upstream's publishes on every interface, and for a port "
            f"other than 8787 it needs `{PORT}: 8787` under `environment`."
        ]
    return [files.Change(str(folder / TEMPLATE.name), None, ours, PUBLIC)], []


def _admin_token(text: str) -> str:
    token = check_token(text)
    if len(token) < SHORTEST_TOKEN or "'" in token or "\\" in token:
        raise UsageError(f"the admin token needs {SHORTEST_TOKEN} characters or more, and no ' or \\")
    return token


def _address(values: dict[str, str]) -> tuple[str, bool]:
    """The URL that reaches it from this machine, and whether only this machine can."""
    port = values[PORT]
    if not (re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 2**16):
        raise UsageError("the port must be a number from 1 to 65535")
    try:
        bind = ipaddress.ip_address(values[BIND])
    except ValueError:
        raise UsageError("the address to publish on must be an IP address, such as 0.0.0.0") from None
    host = {4: "127.0.0.1", 6: "::1"}[bind.version] if bind.is_unspecified else str(bind)
    return f"http://{f'[{host}]' if bind.version == 6 else host}:{port}", bind.is_loopback


def _with_lines(content: bytes, values: dict[str, str]) -> bytes:
    """Compose takes the last line for a name, so one that was left blank need not be touched."""
    newline = "\r\n" if b"\r\n" in content else "\n"
    lines = [""] if content and not content.endswith(b"\n") else []
    for name, value in values.items():
        # Single quotes keep $ and # as they are.
        lines.append(f"{name}={value}" if re.fullmatch(r"[\w.:-]+", value) else f"{name}='{value}'")
    return content + "".join(line + newline for line in lines).encode()
