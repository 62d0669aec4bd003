"""On the path of the tests and of every Python process they start: no way beyond loopback."""

import ipaddress
import socket
import sys


def _is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _stay_on_loopback(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and arguments[0].family != socket.AF_UNIX:
        host = arguments[1][0]
    else:
        return
    if not _is_loopback(host):
        raise socket.gaierror(socket.EAI_FAIL, "tests stay on loopback")


sys.addaudithook(_stay_on_loopback)
