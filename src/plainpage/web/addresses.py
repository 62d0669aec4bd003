"""Which addresses are public. `ipaddress.is_global` is too lax, and varies between builds."""

from ipaddress import IPv4Address, IPv6Address, ip_network

from plainpage.model.urls import Address

VPN_RANGE = ip_network("198.18.0.0/15")

_REFUSED = {
    ip_network(network): reason
    for network, reason in {
        "0.0.0.0/8": "an unspecified",  # RFC 791
        "10.0.0.0/8": "a private",  # RFC 1918
        "100.64.0.0/10": "a carrier-internal",  # RFC 6598
        "127.0.0.0/8": "a loopback",  # RFC 1122
        "168.63.129.16/32": "a cloud metadata",  # Azure's platform address
        "169.254.0.0/16": "a link-local",  # RFC 3927
        "172.16.0.0/12": "a private",  # RFC 1918
        "192.0.0.0/24": "a reserved",  # RFC 6890
        "192.0.2.0/24": "a documentation",  # RFC 5737
        "192.88.99.0/24": "a relay",  # RFC 7526
        "192.168.0.0/16": "a private",  # RFC 1918
        str(VPN_RANGE): "a reserved",  # RFC 2544
        "198.51.100.0/24": "a documentation",  # RFC 5737
        "203.0.113.0/24": "a documentation",  # RFC 5737
        "224.0.0.0/4": "a multicast",  # RFC 5771
        "240.0.0.0/4": "a reserved",  # RFC 1112
        "::1/128": "a loopback",  # RFC 4291
        "2001::/23": "a reserved",  # RFC 2928, with Teredo
        "2001:db8::/32": "a documentation",  # RFC 3849
        "2002::/16": "a relay",  # RFC 3056
        "3fff::/20": "a documentation",  # RFC 9637
    }.items()
}
_GLOBAL_IPV6 = ip_network("2000::/3")  # RFC 4291
_IPV4_WRAPPERS = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))  # RFC 4291, RFC 6052
_LINK_LOCAL_OR_METADATA = tuple(
    ip_network(network)
    for network in (
        "169.254.0.0/16",
        "fe80::/10",
        "168.63.129.16/32",  # Azure
        "100.100.100.200/32",  # Alibaba Cloud
        "192.0.0.192/32",  # Oracle Cloud
        "fd00:ec2::/32",  # AWS
        "fd20:ce::254/128",  # Google Cloud
    )
)


def unwrap(address: Address) -> Address:
    """The IPv4 address inside an IPv6 wrapping of one; any other address as it is."""
    if any(address in wrapper for wrapper in _IPV4_WRAPPERS):
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address


def refusal(address: Address) -> str | None:
    """Why the address is not public ("a private address"), or None if it is public."""
    address = unwrap(address)
    for network, reason in _REFUSED.items():
        if address in network:
            return f"{reason} address"
    if isinstance(address, IPv6Address) and address not in _GLOBAL_IPV6:
        return "a non-public address"
    return None


def holds_secrets(address: Address) -> bool:
    """Whether a cloud may serve credentials here. Only an exact exception opens these."""
    return any(unwrap(address) in network for network in _LINK_LOCAL_OR_METADATA)
