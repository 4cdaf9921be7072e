"""A loopback server that answers with whatever bytes a test chooses, and a test authority for TLS."""

import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler


@contextmanager
def raw_server(answer, tls=None):
    """``answer(handler)`` writes to ``handler.wfile``. The server has ``url``, ``requests`` and ``peers``."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            server.requests.append((self.requestline, dict(self.headers), self.body))
            server.peers.add(self.client_address)
            with suppress(OSError):
                answer(self)

        do_GET = do_CONNECT = do_POST  # noqa: N815

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.requests, server.peers = True, [], set()
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_address[1]}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def whole(body=b"{}", status="200 OK", headers=""):
    """An ``answer`` that sends one complete reply."""
    head = f"HTTP/1.1 {status}\r\n{headers}content-length: {len(body)}\r\n\r\n"
    return lambda handler: handler.wfile.write(head.encode() + body)


def make_authority(folder):
    """Returns a server's TLS context for 127.0.0.1, and the file of the authority that signed it."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for options in (
        "-subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(f"{new} {options}".split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return context, folder / "ca.pem"
