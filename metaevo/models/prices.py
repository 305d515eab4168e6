"""Where a model runs, and what its tokens cost."""

import ipaddress
from urllib.parse import urlsplit

from metaevo.core.settings import ModelEntry, Price

FREE = Price(input=0, output=0)


def is_server_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def is_local(entry: ModelEntry) -> bool:
    if entry.provider in ("embedded", "callable"):
        return True
    try:
        host = urlsplit(entry.base_url or "").hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def listed_price(entry: ModelEntry) -> Price | None:
    """Return the provider's list price, if genai-prices knows it. It does not apply on other hosts."""
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=1000, output_tokens=1000)  # few enough to stay below any long-context surcharge
    try:
        if entry.base_url:
            found = calc_price(usage, entry.model, provider_api_url=entry.base_url)
        else:
            found = calc_price(usage, entry.model, provider_id=entry.provider.replace("gemini", "google"))
    except LookupError:
        return None
    price = Price(input=float(found.input_price * 1000), output=float(found.output_price * 1000))
    return None if price == FREE else price


def cost(price: Price, input_tokens: float, output_tokens: float) -> float:
    return (price.input * input_tokens + price.output * output_tokens) / 1e6


def dollars(amount: float) -> str:
    """Format an amount in cents, or with up to five decimals if it is under ten cents."""
    if amount >= 0.1 or amount == 0:
        return f"${amount:,.2f}"
    return f"${amount:.8f}".rstrip("0")[:8]
