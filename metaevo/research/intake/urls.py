"""Download a URL, without letting it reach this machine or its network."""

import ipaddress
import socket
from typing import Any, NamedTuple

from metaevo.core.errors import BadInput, NoEvidence
from metaevo.core.wording import clip
from metaevo.formats.text import MEGABYTE
from metaevo.research.intake.readers.content import MAX_BYTES

TIMEOUT_SECONDS = 60
_NAT64_NETWORK = ipaddress.ip_network("64:ff9b::/96")


class Download(NamedTuple):
    data: bytes
    content_type: str


def is_public(host: str) -> bool:
    address = ipaddress.ip_address(host)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(int(address) % 2**32) if address in _NAT64_NETWORK else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not (address.is_multicast or address.is_reserved)


def fetch(url: str, allow_private: bool) -> Download:
    """Raises BadInput when the URL is wrong or refused, and NoEvidence when asking again may help."""
    from metaevo.core.event_loop import wait

    return wait(_fetch(url, allow_private))


async def _fetch(url: str, allow_private: bool) -> Download:
    import aiohttp

    def guarded_socket(info: Any) -> socket.socket:
        """Every connection starts here, after DNS and after each redirect, so neither can get round the check."""
        family, kind, protocol, _, (host, *_) = info
        if not allow_private and not is_public(host):
            raise BadInput(f"{host} is a private address. To allow it, set allow_private_urls: true in metaevo.yaml.")
        return socket.socket(family, kind, protocol)

    connector = aiohttp.TCPConnector(socket_factory=guarded_socket, happy_eyeballs_delay=None)
    try:
        async with (
            aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS)) as session,
            session.get(url, headers={"User-Agent": "metaevo"}) as response,
        ):
            if response.status >= 400:
                kind = NoEvidence if response.status >= 500 or response.status == 429 else BadInput
                raise kind(f"the server answered {response.status} {response.reason}.")
            data = bytearray()
            async for chunk in response.content.iter_chunked(MEGABYTE):
                data += chunk
                if max(len(data), response.content_length or 0) > MAX_BYTES:
                    raise BadInput(f"it is over the limit of {MAX_BYTES // MEGABYTE} MB.")
            return Download(bytes(data), response.content_type)
    except (ValueError, aiohttp.NonHttpUrlClientError, aiohttp.TooManyRedirects):
        raise BadInput("it is not a web address that can be followed.") from None
    except (aiohttp.ClientError, TimeoutError) as error:
        raise NoEvidence(f"it could not be fetched: {clip(str(error), 120) or 'no answer in time'}.") from None
