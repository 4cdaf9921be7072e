"""One MCP URL: the headers that every request to it carries, and what each kind of refusal means."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

from rembric_hooks.errors import RembricError, UsageError
from rembric_hooks.events import Json
from rembric_hooks.mcp import protocol
from rembric_hooks.mcp.protocol import RequestId, RpcError
from rembric_hooks.mcp.transport import SessionLostError, too_large, without_secrets
from rembric_hooks.mcp.upstream import Remote, UpstreamError
from rembric_hooks.network import Exchange, Network
from rembric_hooks.redact import redact_ends
from rembric_hooks.responses import DeadlineError, NetworkError, TooLargeError

SESSION = "mcp-session-id"
QUOTED_CHARACTERS = 300
ACCEPT = {"accept": "application/json, text/event-stream"}


class Endpoint:
    def __init__(self, target: Remote) -> None:
        self.session: dict[str, str] = {}  # the headers that ``initialize`` settled
        self.session_lost = False
        self._target = target
        self._secrets = [value.rpartition(" ")[2] for value in target.credentials.values()]
        self._network = Network(private_http=target.private_http)
        self._open: dict[Exchange, RequestId | None] = {}

    @contextmanager
    def exchange(
        self,
        method: str,
        seconds: float | None,
        headers: Mapping[str, str],
        message: Json | None = None,
        request_id: RequestId | None = None,
    ) -> Iterator[Exchange]:
        """A reply with a good status. Raises ``UpstreamError``, or the ``RpcError`` that a bad one holds."""
        target = self._target
        try:
            exchange = self._network.exchange(
                method,
                target.url,
                environ=target.environ,
                seconds=seconds,
                headers={**target.headers, **headers, **ACCEPT, **self.session, **target.credentials},
                body=protocol.encode(message) if message else b"",
            )
            with ExitStack() as stack:
                self._open[exchange] = request_id
                stack.callback(self._open.pop, exchange)
                if stack.enter_context(exchange).status >= 300:
                    raise self._refusal(exchange)
                yield exchange
        except TooLargeError:
            raise too_large() from None
        except (NetworkError, UsageError) as error:
            raise UpstreamError(
                "timeout" if isinstance(error, DeadlineError) else "unreachable", str(error)
            ) from None

    def decoded(self, data: bytes) -> Json | None:
        with suppress(RpcError):
            return protocol.decode(without_secrets(data, self._secrets))
        return None

    def cut(self, request_id: RequestId | None) -> None:
        for exchange, its_id in self._open.copy().items():
            if its_id == request_id:
                exchange.cancel()

    def close(self) -> None:
        self._network.close()

    def _refusal(self, reply: Exchange) -> RembricError:
        status, body = reply.status, reply.read().body
        if status < 400:
            message = f"the server redirects (HTTP {status}), which is not followed; give its final URL"
            return UpstreamError("http", message, status=status)
        text = without_secrets(body, self._secrets).decode(errors="replace")
        said = " ".join(redact_ends(text, QUOTED_CHARACTERS).split())[:QUOTED_CHARACTERS]
        detail = f"HTTP {status}" + (f": {said}" if said and not said.startswith("<") else "")
        if status == 401:
            return UpstreamError("unauthorized", f"the server refused the token ({detail})", status=status)
        # The protocol says 404, but many servers answer an unknown session with 400.
        if SESSION in self.session and (status == 404 or (status == 400 and "session id" in said.lower())):
            self.session_lost = True
            return SessionLostError("http", f"the server keeps losing the session ({detail})", status=status)
        answer = self.decoded(body) if status in (400, 404) else None
        if answer and isinstance(error := protocol.outcome_of(answer), RpcError):
            return error
        return UpstreamError("http", f"the server answered {detail}", status=status)
