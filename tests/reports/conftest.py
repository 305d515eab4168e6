import shutil

import pytest
from reports.browser import chromium


@pytest.fixture
def browser():
    """One for each test: while Playwright is open, its event loop owns the thread."""
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with chromium() as browser:
        yield browser
