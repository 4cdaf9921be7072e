"""How a backend or the registry tells ``rembric-mcp`` where its tools are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from rembric_hooks.backends import backend_manifest, driver_class, registry_manifest
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.project import Project
from rembric_hooks.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rembric_hooks.backends.base import Services
    from rembric_hooks.health import Check

# By driver or registry name. The other drivers relay nothing: ``local`` is served here, ``none`` is empty.
UPSTREAMS = {
    "rembric": "rembric.upstream:RembricUpstream",
    "mnemoverse": "tools_upstream:ToolsUpstream",
    "tools": "tools_upstream:ToolsUpstream",
    "remembrance": "remembrance.upstream:RemembranceUpstream",
}


@dataclass(frozen=True)
class Remote:
    """A Streamable HTTP server. Equal targets share a connection, whatever their ``headers``."""

    url: str
    credentials: Mapping[str, str] = field(default_factory=dict, repr=False)  # headers kept out of all output
    headers: Mapping[str, str] = field(default_factory=dict, compare=False)  # may differ from call to call
    private_http: bool = False  # allows plain HTTP on private networks as well as on loopback
    environ: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)  # names proxies


@dataclass(frozen=True)
class Child:
    """A server on stdio. Equal targets share a process."""

    command: tuple[str, ...]
    environ: Mapping[str, str] = field(repr=False)  # the whole of its environment
    cwd: str | None = None


Target = Remote | Child


@dataclass(frozen=True)
class Caller:
    """Who is calling, found afresh for each call. Credentials come from this ``environ``."""

    host: str  # empty when unknown, as are the next two
    session_id: str
    folder: str
    project: Project
    environ: Mapping[str, str] = field(repr=False)
    project_id: int | None = None  # the store's row, where the hooks have settled it for this session
    withheld: tuple[str, ...] = ()  # secret variables that the session's hooks have, and ``environ`` lacks


class UpstreamError(RembricError):
    """A server gave no usable answer. The message holds no credential, but may hold a URL or a path.

    ``kind`` is safe to publish: ``unreachable``, ``timeout``, ``unauthorized``, ``http`` (any other bad
    status), ``exited``, ``protocol``, ``too-large`` or ``cancelled``.
    """

    def __init__(self, kind: str, message: str, *, status: int = 0) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status


class Upstream:
    """One lasts as long as the settings do, and is called from several threads.

    It is never consulted for a project that is off.
    """

    def __init__(self, services: "Services", manifest: Json) -> None:
        self.services = services
        self.manifest = manifest

    def target(self, caller: Caller) -> Target | None:
        """Where this caller's requests go; None if the host reaches the server by itself.

        Called for every request, so it should be quick. To refuse, raise ``RembricError``: the model is shown
        its message, and nothing is sent.
        """
        raise NotImplementedError

    def reach(self, caller: Caller) -> Target | None:
        """The target, through the caller's proxies."""
        target = self.target(caller)
        return replace(target, environ=caller.environ) if isinstance(target, Remote) else target

    def offers(self, tool: str) -> bool:
        """A tool that is not offered is neither listed nor callable."""
        return True

    def described(self, tool: Json) -> Json:
        """Adds what the manifest knows of a tool that has no annotations, which Codex would ask about."""
        roles = self.manifest.get("tools", {})
        reading = [*map(roles.get, ("search", "context", "get")), *self.manifest.get("reading_tools", ())]
        if tool["name"] in reading:
            hints = {"readOnlyHint": True}
        elif tool["name"] in self.manifest.get("adding_tools", ()):
            hints = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}
        else:
            return tool
        return tool if tool.get("annotations") else tool | {"annotations": hints}

    def arguments(self, caller: Caller, tool: str, arguments: Json) -> Json:
        """A chance to complete or refuse one call, whose arguments are already redacted."""
        return arguments

    def explain(self, caller: Caller, error: UpstreamError) -> str:
        """What the model is told when a call fails: the cause and the remedy."""
        return str(error)

    def checks(self, caller: Caller) -> Sequence["Check"]:
        """For the doctor, besides the check that the server lists its tools."""
        return ()

    def close(self) -> None:
        pass


def driver_of(settings: Settings, registry: str) -> tuple[str, Json]:
    """The driver and manifest of that registry or, given none, of the backend in force."""
    if registry:
        return registry, registry_manifest(registry)
    manifest = backend_manifest(settings.backend.name)
    return manifest["driver"], manifest


def open_upstream(driver: str, services: "Services", manifest: Json) -> Upstream:
    upstream: type[Upstream] = driver_class(UPSTREAMS[driver])
    return upstream(services, manifest)
