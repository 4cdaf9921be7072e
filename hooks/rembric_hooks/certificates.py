"""The authorities that an HTTPS server must be vouched for by."""

import ssl
import sys
from functools import cache

from rembric_hooks.responses import ConnectError


@cache
def trusting(certificate_file: str, certificate_folder: str) -> ssl.SSLContext:
    """The system's authorities and those named. Shared, since each copy takes a megabyte."""
    if sys.platform == "linux" and ssl.get_default_verify_paths().cafile:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_default_certs()  # truststore would parse this same file again for each connection
    else:
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if certificate_file or certificate_folder:
        try:
            context.load_verify_locations(certificate_file or None, certificate_folder or None)
        except OSError as error:
            raise ConnectError(f"SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error}") from None
    return context
