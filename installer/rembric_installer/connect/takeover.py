"""Decides, for each host that has upstream's plugin, whether ours may take its place, and on what server."""

from collections.abc import Mapping
from typing import NamedTuple

from rembric_hooks.errors import RembricError
from rembric_hooks.settings import Settings
from rembric_installer.connect.choice import Choice, choose
from rembric_installer.connect.connection import Connection
from rembric_installer.connect.upstream import Trace, removal
from rembric_installer.connect.upstream_secrets import Login, upstream_login
from rembric_installer.host_plan import Request, plan_host
from rembric_installer.hosts.manifest import Host
from rembric_installer.hosts.places import Places
from rembric_installer.machine import Machine
from rembric_installer.receipt import Receipt

BACKEND = "rembric"
CONNECT = "--backend rembric --url {url} --token-stdin"


class Finding(NamedTuple):
    host: Host
    places: Places
    traces: list[Trace]


class Takeover(NamedTuple):
    settings: Settings
    request: Request
    refusals: Mapping[str, str]  # by host
    notes: list[str]


def take_over(
    machine: Machine, settings: Settings, request: Request, receipt: Receipt, findings: list[Finding]
) -> Takeover:
    """Without ``force`` it reads no secret and asks no server."""
    refusals, agreed = {}, []
    for finding in findings:
        try:
            _check_allowed(settings, request, finding)
            if fault := plan_host(machine, settings, request, receipt, finding.host).error:
                raise RembricError(fault)  # The backend must not move for a host that will not.
            agreed.append((finding, upstream_login(*finding, machine.environ)))
        except RembricError as error:
            refusals[finding.host.name] = _refusal(machine, finding, error)
    if not agreed:
        return Takeover(settings, request, refusals, [])
    try:
        chosen, connection = _connected(machine, settings, request, [login for _, login in agreed if login])
    except RembricError as error:
        refusals |= {finding.host.name: _refusal(machine, finding, error) for finding, _ in agreed}
        return Takeover(settings, request, refusals, [])

    for finding, login in agreed:
        if login and login.url != connection.url:
            why = f"it uses {login.url} and we use {connection.url}; to move, {removal(finding.host)} first"
            refusals[finding.host.name] = _refusal(machine, finding, why)
    taken = [finding for finding, _ in agreed if finding.host.name not in refusals]
    if not taken:
        return Takeover(settings, request, refusals, [])
    extra = dict(request.extra)
    for host, _, traces in taken:
        extra[host.name] = [*extra.get(host.name, ()), *(trace.off for trace in traces if trace.off)]
    if chosen != settings or connection.token:
        others = [each for each in request.connections if each.purpose != "backend"]
        request = request._replace(connections=[connection, *others])
    titles = ", ".join(dict.fromkeys(finding.host.title for finding in taken))
    note = f"Ours replaces upstream's plugin in {titles}, on {connection.url}. Uninstall switches it back on."
    return Takeover(chosen, request._replace(extra=extra), refusals, [note])


def _refusal(machine: Machine, finding: Finding, why: object) -> str:
    places = ", ".join(dict.fromkeys(machine.short(trace.file) for trace in finding.traces))
    return f"upstream's Rembric plugin is on ({places}), so nothing was changed here: {why}"


def _check_allowed(settings: Settings, request: Request, finding: Finding) -> None:
    name, remove = settings.backend.name, removal(finding.host)
    chosen = next((each for each in request.connections if each.purpose == "backend"), None)
    if stubborn := [trace.file for trace in finding.traces if trace.beyond_us]:
        raise RembricError(f"{stubborn[0]} is not ours to change; switch it off there, or {remove}")
    if name != BACKEND and (chosen or name != Settings().backend.name):
        raise RembricError(
            f"to stay on its server add --backend {BACKEND} --yes; to use {name}, {remove} first"
        )
    if not request.force:
        raise RembricError(
            f"--yes switches it off and puts every host on its server; to do without that, {remove} first"
        )
    if chosen and not chosen.verify:
        raise RembricError("it is switched off only once its server has answered us; leave out --no-verify")


def _connected(
    machine: Machine, settings: Settings, request: Request, logins: list[Login]
) -> tuple[Settings, Connection]:
    """Our own URL and token come first. Upstream's fill in what is missing."""
    from rembric_installer.connect.verify import verify

    backend = settings.backend
    url = backend.url or next((each.url for each in logins), "")
    if backend.token_store or backend.token_command:
        connection = next((each for each in request.connections if each.purpose == "backend"), None)
        connection = connection or Connection(
            "backend", url, source="saved" if backend.token_store else "command"
        )
    elif token := next((each.token for each in logins if each.url == url and each.token), ""):
        choice = Choice("backend", BACKEND, url=url, token=token)
        settings, connection = choose(machine, settings, choice)
    else:
        missing = "its token was" if url else "its URL and token were"
        raise RembricError(f"{missing} not found; add {CONNECT.format(url=url or 'URL')}")
    try:
        verify(machine, settings, connection)
    except RembricError as error:
        raise RembricError(f"{error}. Try again, or add {CONNECT.format(url=url)}") from None
    return settings, connection
