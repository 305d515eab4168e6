"""Pages in Chromium. To take the README's picture: python -m tests.reports.browser PROGRAM docs/report.png"""

import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from metaevo.program import Program
from metaevo.reports.html import report

OFFLINE = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE.split())


def photograph(program, picture):
    """From the top of the page to the end of the first suite's diff and gates."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900}, device_scale_factor=1.5)
        page.goto(Path(report(Program(program), Path(folder, "report.html")).file).as_uri())
        last = page.locator(".columns").first.bounding_box()
        top = {"x": 0, "y": 0, "width": 1280, "height": last["y"] + last["height"] + 16}
        page.screenshot(path=picture, full_page=True, clip=top)
    Image.open(picture).convert("RGB").quantize().save(picture, optimize=True)


if __name__ == "__main__":
    photograph(*sys.argv[1:])
