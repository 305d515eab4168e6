"""The connection to a Supabase project: its functions and its bucket, asked again and again through an outage."""

import json
import logging
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from metaevo.core.errors import BadInput, Halt, missing_extra
from metaevo.core.settings import StoreSettings
from metaevo.core.wording import clip

log = logging.getLogger(__name__)
Result = TypeVar("Result")
BUCKET = "metaevo"
MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
"""The format version is their number. Add a file, safe to run twice; never change one that was released."""
OUTAGE_SECONDS, FIRST_CONTACT_SECONDS = 300.0, 10.0
"""Seconds to wait out an outage; and for a store that has not answered yet, whose address may just be wrong."""


class _Refusal(Exception):
    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"HTTP {status}: {body}")
        self.status = status


def _check(response: Any) -> None:
    """The client's own errors drop the HTTP status, which is what tells an outage from a mistake."""
    if not response.is_success:
        response.read()
        # Storage sends 400, with the status that it means in the body.
        meant = re.search(r'"statusCode":\s*"?(\d{3})\b', response.text)
        raise _Refusal(int(meant[1]) if meant else response.status_code, response.text)


class SupabaseClient:
    def __init__(self, settings: StoreSettings) -> None:
        self.url, self._variable = settings.url.rstrip("/"), settings.key_env
        self._key, self._patience = os.environ.get(settings.key_env, "").strip(), FIRST_CONTACT_SECONDS
        if not re.fullmatch(r"https?://[\w.\-\[\]:]+(/[\w./-]*)?", self.url) or self.url.endswith("/rest/v1"):
            raise BadInput("store.url in metaevo.yaml should be the project's URL, such as https://NAME.supabase.co.")
        if not re.fullmatch(r"[!-~]+", self._key):
            raise BadInput(f"The store at {self.url} needs its secret key. Put it in the variable {self._variable}.")
        try:
            import httpx
            from supabase import ClientOptions, create_client
        except ImportError:
            raise missing_extra("A shared store", "supabase") from None
        self._network = httpx.RequestError
        try:
            self._http = httpx.Client(timeout=httpx.Timeout(60, connect=10), event_hooks={"response": [_check]})
            self._client = create_client(self.url, self._key, ClientOptions(httpx_client=self._http))
        except ValueError as error:
            raise BadInput(f"store.url in metaevo.yaml is not a valid address: {error}.") from None

    def format(self) -> int:
        """How many migrations the project has had."""
        version: int = self._ask(lambda: self._rpc("format", {})["format"], missing=0)
        if version > len(MIGRATIONS):
            problem = f"has format {version}, and this metaevo reads up to {len(MIGRATIONS)}"
            raise BadInput(f"The store at {self.url} {problem}. Upgrade metaevo.")
        return version

    def call(self, function: str, **request: object) -> Any:
        return self._ask(lambda: self._rpc(function, request))

    def upload(self, name: str, data: bytes) -> None:
        bucket = self._client.storage.from_(BUCKET)
        self._ask(lambda: bucket.upload(name, data, {"upsert": "true", "content-type": "application/octet-stream"}))

    def download(self, name: str) -> bytes:
        return self._ask(lambda: self._client.storage.from_(BUCKET).download(name))

    def make_bucket(self) -> bool:
        """Create the bucket if it is not there, and say whether it is private."""
        headers = {"apikey": self._key, "Authorization": f"Bearer {self._key}"}

        def ensure() -> bool:
            # The client's list_buckets() insists on a form of dates that Supabase Lite does not use.
            buckets = self._http.get(f"{self.url}/storage/v1/bucket", headers=headers).json()
            found = [bucket for bucket in buckets if bucket["id"] == BUCKET]
            if not found:
                self._client.storage.create_bucket(BUCKET, options={"public": False})
            return not any(bucket["public"] for bucket in found)

        return self._ask(ensure)

    def _rpc(self, function: str, request: dict[str, object]) -> Any:
        reply = self._client.rpc(f"metaevo_{function}", {"request": json.dumps(request)}).execute().data
        if not isinstance(reply, dict):
            raise _Refusal(502, f"this is not a reply from Supabase: {reply}")
        return reply

    def _ask(self, attempt: Callable[[], Result], missing: Result | None = None) -> Result:
        """Every request is safe to repeat, so it does not matter whether one that failed had got through."""
        since, pause = None, 0.05
        while True:
            try:
                result = attempt()
            except (_Refusal, self._network) as error:
                status, said = getattr(error, "status", 503), self._said(error)
                if status == 404 and missing is not None:
                    return missing
                if status < 500 and status not in (408, 429):
                    raise self._meaning(status, said) from None
                since = since or time.monotonic()
                if time.monotonic() - since >= self._patience:
                    self._patience = 0  # the rest of this run need not wait all over again
                    advice = "Check the connection and store.url; the same command then goes on from here"
                    raise Halt(f"The store at {self.url} does not answer ({said}). {advice}.") from None
                if pause == 0.4:
                    log.warning("The store does not answer (%s). Trying for up to %.0f s", said, self._patience)
                time.sleep(pause)
                pause = min(2 * pause, 5)
            else:
                self._patience = OUTAGE_SECONDS
                return result

    def _said(self, error: Exception) -> str:
        return clip((str(error) or type(error).__name__).replace(self._key, f"[{self._variable}]"), 200)

    def _meaning(self, status: int, said: str) -> Exception:
        if status in (401, 403):
            mend = "It must be the project's secret key, not the publishable (anonymous) one"
            return Halt(f"The store at {self.url} refused the key in {self._variable} ({said}). {mend}.")
        mend = " Run: metaevo store setup" if status == 404 else ""
        return Halt(f"The store at {self.url} refused a request ({said}).{mend}")
