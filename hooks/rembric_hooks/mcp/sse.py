"""Server-sent events, as far as MCP uses them."""

from collections.abc import Iterable, Iterator

from rembric_hooks.limits import MB
from rembric_hooks.mcp.upstream import UpstreamError


def read_events(chunks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    """The data of each ``message`` event, as soon as it is whole."""
    data = bytearray()
    kind = b""
    for line in _lines(chunks, limit):
        name, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
        value = value.removeprefix(b" ")
        if not line:
            if data.strip() and kind in (b"", b"message"):
                yield bytes(data[:-1])
            data.clear()
            kind = b""
        elif name == b"event":
            kind = value
        elif name == b"data":
            data += value + b"\n"
            if len(data) > limit:
                raise too_large(limit)


def too_large(limit: int) -> UpstreamError:
    return UpstreamError("too-large", f"the server's reply is over the limit of {limit / MB:g} MB")


def _lines(chunks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    partial = bytearray()
    after_return = False  # a CRLF may be split between two chunks
    for chunk in filter(None, chunks):
        for piece in chunk.removeprefix(b"\n" if after_return else b"").splitlines(keepends=True):
            partial += piece.rstrip(b"\r\n")
            if len(partial) > limit:
                raise too_large(limit)
            if piece.endswith((b"\r", b"\n")):
                yield bytes(partial)
                partial.clear()
        after_return = chunk.endswith(b"\r")
