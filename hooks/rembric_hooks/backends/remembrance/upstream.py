"""Where the registry's tools are, and whether it answers."""

from collections.abc import Mapping
from contextlib import closing

from rembric_hooks.backends import registry_manifest
from rembric_hooks.backends.base import Services
from rembric_hooks.backends.children import child, resolve_command
from rembric_hooks.backends.live import VERIFY_SECONDS
from rembric_hooks.backends.remembrance.access import ConfigurationError
from rembric_hooks.backends.remembrance.api import KEY_REMEDY, Api, key_header
from rembric_hooks.backends.remembrance.outbound import scrub_json
from rembric_hooks.credentials import SECONDS
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.folders import Folders
from rembric_hooks.mcp.protocol import member
from rembric_hooks.mcp.upstream import Caller, Remote, Target, Upstream, UpstreamError
from rembric_hooks.settings import Settings
from rembric_hooks.steering import withheld_error


class RemembranceUpstream(Upstream):
    def __init__(self, services: Services, manifest: Json) -> None:
        super().__init__(services, manifest)
        self._settings = services.settings.registry
        self._api = Api(services.folders, self._settings, manifest)

    def target(self, caller: Caller) -> Target:
        if withheld := [name for name in caller.withheld if name in self.manifest["env_vars"]]:
            raise withheld_error(withheld[0], f"--registry {self._settings.name}")
        try:
            access = self._api.access(caller.environ)
            key = self._api.key(access, caller.environ, SECONDS)
        except ConfigurationError as error:
            raise RembricError(f"Remembrance is paused: {error}") from None
        if not self._settings.local:
            return Remote(f"{access.url}/api/mcp", key_header(key))
        # Told of a host, the server would look for its own hooks, and report their absence.
        environ = {name: value for name, value in caller.environ.items() if name != "REMEMBRANCE_PLUGIN_HOST"}
        environ["REMEMBRANCE_API_URL"] = access.url
        if key:
            environ |= {"REMEMBRANCE_API_KEY": key, "REMEMBRANCE_API_KEY_ORIGIN": access.url}
        if caller.project.root:
            environ.setdefault("REMEMBRANCE_PROJECT_PATH", str(caller.project.root))
        return child(resolve_command(self.manifest, self._settings.command, environ), environ)

    def offers(self, tool: str) -> bool:
        groups = self.manifest["tool_groups"]
        return self._settings.publish or tool in groups["recommended"] or tool in groups["local"]

    def arguments(self, caller: Caller, tool: str, arguments: Json) -> Json:
        if tool in self.manifest["tool_groups"]["local"]:  # these work on this machine, with its paths
            return arguments
        scrubbed: Json = scrub_json(arguments, caller.environ)
        return scrubbed

    def explain(self, caller: Caller, error: UpstreamError) -> str:
        return f"{error}; {KEY_REMEDY}" if error.kind == "unauthorized" else str(error)


def verify(folders: Folders, settings: Settings, token: str, environ: Mapping[str, str]) -> None:
    """Raises unless the registry would answer queries. ``token`` is one that is not saved yet, if any."""
    with closing(Api(folders, settings.registry, registry_manifest(settings.registry.name))) as api:
        access = api.access(environ)
        key = access.key or token or api.key(access, environ, SECONDS)
        status = api.status(access, key, environ, VERIFY_SECONDS)
    authentication = member(status, "authentication")
    if status["status"] != "ready":
        raise RembricError(f"{access.url} says that it is not ready; try again later")
    if key and authentication.get("scope") != "organization":
        raise RembricError(f"{access.url} did not recognise the key; {KEY_REMEDY}")
    if member(authentication, "capabilities").get("query") is not True:
        raise RembricError("the key lacks the scope agent:query")
