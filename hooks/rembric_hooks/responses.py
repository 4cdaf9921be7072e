"""What a server answered: a whole reply, or server-sent events."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rembric_hooks.errors import RembricError
from rembric_hooks.limits import MB, REPLY_BYTES


class NetworkError(RembricError):
    """No usable answer came. The message names the server and the cause, and never holds a token."""


class ConnectError(NetworkError):
    """Nothing was sent."""


class DeadlineError(NetworkError):
    pass


class CancelledError(NetworkError):
    pass


class TooLargeError(NetworkError):
    def __init__(self) -> None:
        super().__init__(f"the server's reply is larger than the limit of {REPLY_BYTES // MB} MB")


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]  # names in lower case
    body: bytes

    def json(self) -> Any:
        """None if the body is not JSON, as a gateway's error page is not."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None

    @property
    def retry_after(self) -> float:
        """The seconds that the server asked us to wait, or 0."""
        value = self.headers.get("retry-after", "").strip() or "0"
        if value.isdecimal():
            return float(value)
        from email.utils import mktime_tz, parsedate_tz

        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - time.time()) if date and date[0] <= 9999 else 0.0


@dataclass(frozen=True)
class ServerEvent:
    data: str
    name: str = "message"
    id: str = ""  # the latest that the stream has given
    retry: float | None = None  # seconds to wait before reconnecting, where the stream has said


def server_events(chunks: Iterable[bytes]) -> Iterator[ServerEvent]:
    """The size limit holds for each event. One that only sets ``id`` or ``retry`` has empty data."""
    data: list[str] = []
    fields: dict[str, str] = {}
    size = 0
    for line in _lines(chunks):
        name, _, value = line.decode(errors="replace").removeprefix("\ufeff").partition(":")
        if name in ("data", "event", "id", "retry"):
            size += len(line)
            if size > REPLY_BYTES:
                raise TooLargeError
            fields[name] = value.removeprefix(" ")
            if name == "data":
                data.append(fields[name])
        elif size and not line:
            retry = float(fields["retry"]) / 1000 if fields.get("retry", "").isdecimal() else None
            yield ServerEvent(
                "\n".join(data), fields.pop("event", "") or "message", fields.get("id", ""), retry
            )
            data, size = [], 0


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    line = bytearray()
    after_return = False
    for chunk in filter(None, chunks):
        for piece in chunk.removeprefix(b"\n" if after_return else b"").splitlines(keepends=True):
            line += piece
            if len(line) > REPLY_BYTES:
                raise TooLargeError
            if piece.endswith((b"\r", b"\n")):
                yield bytes(line).rstrip(b"\r\n")
                line.clear()
        after_return = chunk.endswith(b"\r")
