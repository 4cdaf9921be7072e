"""The system keychain, as a short-lived child: keyring is too large to keep in the worker.

Reads ``{"action", "account", "token"}`` on stdin and prints ``{"token"}`` or ``{"error"}``.
"""

import json
import sys

SERVICE = "rembric-install"


def main() -> None:
    request = json.load(sys.stdin)
    try:
        import keyring

        if request["action"] == "save":
            keyring.set_password(SERVICE, request["account"], request["token"])
        token = keyring.get_password(SERVICE, request["account"])
        if request["action"] == "delete" and token is not None:
            keyring.delete_password(SERVICE, request["account"])
        answer = {"token": token or ""}
    except Exception as error:  # each of keyring's backends raises its own kinds, and may quote the token
        answer = {"error": type(error).__name__}
    json.dump(answer, sys.stdout)
