"""The few REST calls that hooks make."""

import hashlib
import json
from collections.abc import Mapping

from rembric_hooks.backends.live import json_reply
from rembric_hooks.backends.remembrance.access import SAVED, Access, ConfigurationError, resolve_access
from rembric_hooks.credentials import TokenCache
from rembric_hooks.events import Json
from rembric_hooks.folders import Folders
from rembric_hooks.network import Network
from rembric_hooks.responses import Response
from rembric_hooks.settings import RegistrySettings

KEY_HEADER = "x-remembrance-api-key"
KEY_REMEDY = "check the key, or save another with rembric-install --registry remembrance --token-stdin"


class Api:
    def __init__(self, folders: Folders, settings: RegistrySettings, manifest: Json) -> None:
        self._settings = settings
        self._public_url: str = manifest["url"]
        self.saved_key = TokenCache(folders, "registry", settings.url or self._public_url)
        self._network = Network()

    def access(self, environ: Mapping[str, str]) -> Access:
        return resolve_access(self._settings, self._public_url, environ)

    def key(self, access: Access, environ: Mapping[str, str], seconds: float) -> str:
        if access.source != SAVED:
            return access.key
        if key := self.saved_key.get(environ, seconds):
            return key
        raise ConfigurationError(f"no key is saved for this URL; {KEY_REMEDY}")

    def query(self, access: Access, body: Json, environ: Mapping[str, str], seconds: float) -> Json:
        response = self.post(access, "query", body, environ, seconds)
        return json_reply(response, KEY_REMEDY, "query_id", "skills", "resources", "no_results")

    def post(
        self, access: Access, path: str, body: Json, environ: Mapping[str, str], seconds: float
    ) -> Response:
        canonical = json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
        headers = key_header(self.key(access, environ, seconds))
        if path != "query":
            headers["idempotency-key"] = hashlib.sha256(canonical).hexdigest()
        url = f"{access.url}/api/v1/agent/{path}"
        return self._network.request(
            "POST", url, environ=environ, seconds=seconds, headers=headers, body=canonical
        )

    def status(self, access: Access, key: str, environ: Mapping[str, str], seconds: float) -> Json:
        url = f"{access.url}/api/v1/agent/connection-status"
        response = self._network.request(
            "GET", url, environ=environ, seconds=seconds, headers=key_header(key)
        )
        return json_reply(response, KEY_REMEDY, "status")

    def close(self) -> None:
        self._network.close()


def key_header(key: str) -> dict[str, str]:
    return {KEY_HEADER: key} if key else {}
