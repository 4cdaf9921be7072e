"""Sends one outbox item, and says what each refusal means for the queue."""

from rembric_hooks.backends.rembric.access import AccessError, Server
from rembric_hooks.backends.rembric.api import Api, ApiError
from rembric_hooks.backends.rembric.facts import Facts
from rembric_hooks.backends.rembric.wire import derived_id
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.problems import clear_notice, raise_notice
from rembric_hooks.store.database import Store
from rembric_hooks.store.delivery import HoldError, HoldProjectError, HoldStreamError, RefusedError
from rembric_hooks.store.outbox import Item

MOST_ROWS = 3
ARCHIVED_SECONDS = 600  # the server counts each such request as a failed login
PROJECT_FAULTS = {
    "project_not_found": "has no project {slug}. Create it at {url}/dashboard, or correct the slug with "
    "`rembric-memory project set SLUG`",
    "project_archived": "has archived the project {slug}. Restore it at {url}/dashboard",
    "forbidden": "does not let this token write to {slug}. Make one that may at {url}/dashboard/tokens",
}


def row_id(store: Store, url: str, slug: str, session_id: str) -> str:
    """The id under which the server has a session: its own, unless that could not be used."""
    return str(Facts(store, "row").get((url, slug, session_id)) or session_id)


class Sender:
    def __init__(self, api: Api, server: Server, item: Item) -> None:
        self._api, self._server, self._item = api, server, item
        self._slug: str = item.body["slug"]
        self._session: Json = item.body["session"]
        self._key = (server.url, self._slug, self._session["id"])
        self._id = row_id(api.services.store, *self._key)

    def send(self) -> Json:
        try:
            reply = self._send_to_some_row()
        except AccessError as error:
            raise HoldProjectError(str(error)) from None  # another project may have another token
        except ApiError as error:
            raise self._meaning(error) from None
        if self._item.kind == "register":
            for code in PROJECT_FAULTS:
                clear_notice(self._api.services.folders, f"{code}:{self._slug}")
        return reply

    def _send_to_some_row(self) -> Json:
        """Registers again if the server lost the session; goes on under a new id if its own is closed to us.

        That is so after a change of token or of project, and after an end on a server that cannot resume.
        """
        registering = self._item.kind == "register"
        for _ in range(2 * MOST_ROWS):
            try:
                if registering:
                    self._register()
                return self._post()
            except ApiError as error:
                ended = error.code == "session_already_ended"
                if ended and (self._item.body["ended"] or self._item.kind != "summary"):
                    return {}
                if ended and not self._api.lacks(self._server, "resume") and not registering:
                    registering = True
                    continue
                if not ended and error.code not in ("session_not_found", "id_collision"):
                    raise
                if registering:
                    self._id = derived_id(self._session["id"], self._id + self._slug)
                    Facts(self._api.services.store, "row").put(self._key, self._id)
                registering = True
        raise RefusedError("the server accepts no id for this session")

    def _register(self) -> None:
        fields = {name: value for name, value in (self._session | {"id": self._id}).items() if value}
        if not self._api.post(self._server, f"{self._slug}/sessions", fields).get("created"):
            self._api.post_if_offered(self._server, self._path("resume"), {})

    def _post(self) -> Json:
        kind, fields = self._item.kind, self._item.body["fields"]
        if kind == "register":
            return {}
        post = self._api.post_if_offered if kind == "turn" else self._api.post
        return post(self._server, self._path(kind), fields) or {}

    def _path(self, route: str) -> str:
        return f"{self._slug}/sessions/{self._id}/{route}"

    def _meaning(self, error: ApiError) -> RembricError:
        if error.code in PROJECT_FAULTS:
            fault = "The Rembric server " + PROJECT_FAULTS[error.code].format(
                slug=self._slug, url=self._server.url
            )
            raise_notice(
                self._api.services.folders, f"{error.code}:{self._slug}", f"{fault}. Sessions stay queued."
            )
            return HoldProjectError(fault, ARCHIVED_SECONDS if error.code == "project_archived" else 0)
        if error.status == 500 or (error.status in (400, 403) and not error.code):
            # A bug or a firewall may dislike just this item.
            return HoldStreamError(str(error), error.retry_after)
        if error.status == 413 or (error.code and error.status in (400, 409)):
            return RefusedError(str(error))
        return HoldError(str(error), error.retry_after)
