"""Where ``rembric-mcp`` relays to: ``/mcp/<slug>``, in the name of the host's own session."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rembric_hooks.backends.base import Services
from rembric_hooks.backends.rembric.access import TOKEN_VARIABLE, Server
from rembric_hooks.backends.rembric.api import Api, ApiError
from rembric_hooks.backends.rembric.binding import Binding, Bindings
from rembric_hooks.backends.rembric.facts import KEEP_SECONDS
from rembric_hooks.backends.rembric.sender import PROJECT_FAULTS, row_id
from rembric_hooks.backends.rembric.wire import wire_id
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.mcp.upstream import Caller, Remote, Upstream, UpstreamError
from rembric_hooks.steering import withheld_error

if TYPE_CHECKING:
    from rembric_hooks.health import Check

RESOLVE_SECONDS = 2.0
BOUND_SECONDS = 3600
UNBOUND_SECONDS = 2  # the model may just have bound the repository


def remote(server: Server, slug: str, token: str) -> Remote:
    url = f"{server.url}/mcp/{slug}".removesuffix("/")
    return Remote(url, {"Authorization": f"Bearer {token}"}, private_http=True, environ=server.environ)


class RembricUpstream(Upstream):
    def __init__(self, services: Services, manifest: Json) -> None:
        super().__init__(services, manifest)
        self._api = Api(services)

    def target(self, caller: Caller) -> Remote:
        if TOKEN_VARIABLE in caller.withheld and self._api.access.is_overridden(caller.environ):
            raise withheld_error(TOKEN_VARIABLE, "--backend rembric")
        server = self._api.access.server(caller.environ)
        token, binding = self._api.access.token(server), self._binding(server, caller)
        headers = {}
        if binding.slug and caller.session_id:
            session = wire_id(caller.session_id)
            headers["X-Rembric-Session"] = row_id(self.services.store, server.url, binding.slug, session)
        if binding.supported and not binding.slug:
            # With this the server refuses to fall back on its default project, and can bind the repository.
            headers["X-Rembric-Repo-Fingerprint"] = binding.fingerprint or "unavailable"
        return replace(remote(server, binding.slug, token), headers=headers)

    def explain(self, caller: Caller, error: UpstreamError) -> str:
        access = self._api.access
        try:
            server = access.server(caller.environ)
            if error.kind == "unauthorized":
                raise access.refused(server, access.token(server))
        except RembricError as refusal:
            return f"Rembric: {refusal}."
        return f"The Rembric server at {server.url} gave no result: {error}."

    def checks(self, caller: Caller) -> Sequence["Check"]:
        """A good handshake proves little: the server accepts one for any slug."""
        from rembric_hooks.health import Check

        name, fix = "rembric-project", "rembric-memory project set SLUG, for a project that the server has"
        try:
            server = self._api.access.server(caller.environ)
            if not (slug := self._binding(server, caller).slug):
                return [Check(name, "warn", "no project is named here, so sessions are not sent", fix)]
            # An empty registration creates nothing, and is looked at only after the project and the token.
            self._api.post(server, f"{slug}/sessions", {})
        except RembricError as error:
            code = error.code if isinstance(error, ApiError) else ""
            if code in PROJECT_FAULTS:
                return [Check(name, "fail", f"the server refuses this project's sessions ({code})", fix)]
            if code != "invalid_input":
                return [Check(name, "skip", "the server could not be asked about this project")]
        return [Check(name, "pass", "the server takes this project's sessions")]

    def close(self) -> None:
        self._api.close()

    def _binding(self, server: Server, caller: Caller) -> Binding:
        project = caller.project
        if project.slug or not project.in_git:
            return Binding(project.slug, "", supported=False)
        bindings, place = Bindings(self._api), (str(project.root), project.remotes)
        known = bindings.known(server.url, *place, KEEP_SECONDS)
        if known and bindings.known(server.url, *place, BOUND_SECONDS if known.slug else UNBOUND_SECONDS):
            return known
        try:
            return bindings.ask(server, *place, RESOLVE_SECONDS)
        except RembricError as error:
            if known:
                return known
            raise RembricError(f"Rembric cannot say which project this repository is: {error}") from None
