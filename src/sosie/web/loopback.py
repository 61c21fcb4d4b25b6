"""Tell the addresses that never leave this machine, without asking a resolver."""

import ipaddress


def pinned(host: str) -> str:
    """A resolver could send `localhost` elsewhere."""
    return "127.0.0.1" if host == "localhost" else host


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(pinned(host)).is_loopback
    except ValueError:
        return False
