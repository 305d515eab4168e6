import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from metaevo.research.intake import urls

PAGE = (
    b"<html><title>Refunds</title><body><article><p>An invoice is refunded within a week.</p></article></body></html>"
)


@pytest.fixture
def site():
    """A server on loopback, with the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response({"/moved": 302, "/gone": 404}.get(self.path, 200))
            self.send_header("Location", "/page")
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(10**9 if self.path == "/huge" else len(PAGE)))
            self.end_headers()
            self.wfile.write(PAGE)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_private_address_is_refused_before_any_request(cubes, ingest, site, host):
    url, asked = site
    result = ingest(url.replace("127.0.0.1", host) + "/page")
    assert (result["documents"], asked) == ([], []) and "allow_private_urls" in result["skipped"][0]["cause"]


def test_a_redirect_is_checked_too(cubes, ingest, site, monkeypatch):
    url, asked = site
    monkeypatch.setattr(urls, "is_public", lambda host: not asked)
    assert "private address" in ingest(url + "/moved")["skipped"][0]["cause"]
    assert asked == ["/moved"]


def test_the_setting_allows_it(cubes, write, ingest, site, stored):
    url, _ = site
    write("metaevo.yaml", {"allow_private_urls": True})
    result = ingest(
        url + "/gone", url + "/huge", url.replace("http", "ftp"), url.replace("//", "//me:hush@") + "/moved"
    )
    assert [(each["title"], each["cube"]) for each in result["documents"]] == [("Refunds", 2)]
    gone, huge, ftp = (each["cause"] for each in result["skipped"])
    assert "404" in gone and "50 MB" in huge and "not a web address" in ftp
    assert "hush" not in str(stored())


@pytest.mark.parametrize("host", ["10.0.0.1", "169.254.0.1", "100.64.0.1", "::1", "::ffff:10.0.0.1", "64:ff9b::a00:1"])
def test_which_addresses_are_private(host):
    assert not urls.is_public(host) and urls.is_public("1.2.3.4")
