"""Keeps a test run away from every network but loopback."""

import ctypes
import functools
import ipaddress
import socket
import struct
import sys

CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
IFF_UP = 1


@functools.cache
def confine_to_loopback():
    """Returns whether child processes are confined too, which takes root on Linux."""
    sys.addaudithook(_refuse_other_addresses)
    if sys.platform != "linux" or ctypes.CDLL(None).unshare(CLONE_NEWNET) != 0:
        return False
    import fcntl

    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    return True


def _refuse_other_addresses(event, arguments):
    if event == "socket.connect" and isinstance(address := arguments[1], tuple):
        host = address[0]
        if host != "localhost" and not ipaddress.ip_address(host).is_loopback:
            raise OSError(f"tests may not connect to {host}")
