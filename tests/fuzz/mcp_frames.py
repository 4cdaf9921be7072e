"""Fuzzes JSON-RPC framing and server-sent events.

pip install atheris; python -m tests.fuzz.mcp_frames -max_total_time=60
"""

import io
import sys
from contextlib import suppress

from rembric_hooks.mcp.headers import routing_headers
from rembric_hooks.mcp.protocol import RpcError, decode, encode, outcome_of, read_frames, response
from rembric_hooks.responses import server_events

LIMIT = 96


def check(data):
    frames = list(read_frames(io.BytesIO(data), LIMIT))
    assert frames == [line[: LIMIT + 1] for line in data.split(b"\n") if line.strip() or len(line) > LIMIT]
    for frame in (*frames, b'{"jsonrpc":"2.0",' + data):
        with suppress(RpcError):
            message = decode(frame)
            assert decode(encode(message)) == message
            assert encode(response(message.get("id"), outcome_of(message))).count(b"\n") == 1
            if "method" in message:
                assert all(value.isprintable() for value in routing_headers(message, {}).values())
    size = 1 + len(data) % 5
    pieces = [data[start : start + size] for start in range(0, len(data), size)]
    assert list(server_events(pieces)) == list(server_events([data]))


if __name__ == "__main__":
    import atheris

    atheris.instrument_all()
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
