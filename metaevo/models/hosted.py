"""OpenAI-compatible, Anthropic and Gemini servers, through pydantic-ai. Import this only when one is called."""

import asyncio
import functools
import os
import re
import time
from urllib.parse import urlsplit

from pydantic_ai import exceptions as errors
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model

from metaevo.core.errors import Halt, missing_extra
from metaevo.core.failures import Failure
from metaevo.core.secrets import redact
from metaevo.core.settings import ModelEntry
from metaevo.core.wording import clip
from metaevo.models import pydantic_ai_messages
from metaevo.models.chat import Reply, Request, TransientError

URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com",
}
"""Passed to the SDKs explicitly, since they would otherwise follow variables such as OPENAI_BASE_URL."""
_DEFAULT_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "gemini": "GEMINI_API_KEY"}
_NO_QUOTA = re.compile("insufficient_quota|credit balance is too low")
_TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long|exceeds the maximum number of tokens")


class HostedModel:
    def __init__(self, name: str, entry: ModelEntry) -> None:
        self.name = name
        self._variable = _key_variable(name, entry)
        self._takes_extra = entry.provider == "openai"
        self._url = entry.base_url or URLS[entry.provider]
        self._key = os.environ[self._variable].strip() if self._variable else "none"
        try:
            self._model = _connect(entry.provider, entry.model, self._url, self._key)
        except ImportError:
            raise missing_extra(f'The model "{name}"', entry.provider) from None

    async def send(self, request: Request, seed: int, timeout: float) -> Reply:
        messages = pydantic_ai_messages.messages(request)
        settings = pydantic_ai_messages.settings(request, timeout)
        if request.extra and self._takes_extra:
            settings["extra_body"] = request.extra
        parameters = pydantic_ai_messages.parameters(request, self._model)
        started = time.perf_counter()
        try:
            async with asyncio.timeout(timeout):
                response = await model_request(
                    self._model, messages, model_settings=settings, model_request_parameters=parameters
                )
        except TimeoutError:
            raise
        except errors.ContentFilterError as error:
            raise Failure(
                "refused", f'the content filter of "{self.name}" stopped it: {self._error_text(error)}'
            ) from None
        except Exception as error:  # a malformed reply can make an SDK raise any kind of error
            raise self._translate_error(error) from None
        if response.finish_reason in (None, "error") and not response.parts:
            raise TransientError(
                f'The model "{self.name}" sent a reply with nothing in it.', billed=response.usage.has_values()
            )
        reply = pydantic_ai_messages.reply(response, request)
        if len(self._key) >= 16:  # a shorter one may be an ordinary word
            reply.text = reply.text.replace(self._key, f"[{self._variable}]")
        reply.seconds = time.perf_counter() - started
        return reply

    def _error_text(self, error: Exception) -> str:
        """Return the provider's message as one short line, without secrets."""
        message = getattr(error, "body", None) or str(error) or type(error).__name__
        for key in ("error", "message"):
            if isinstance(message, dict) and message.get(key):
                message = message[key]
        return clip(redact(str(message), self._variable), 300).rstrip(".")

    def _translate_error(self, error: Exception) -> Exception:
        """Turn an SDK's error into ours: a TransientError to retry, a Halt to stop the run, or the caller's Failure."""
        status = getattr(error, "status_code", 0)
        full_text = f"{error} {getattr(error, 'body', '')}"
        who = f'The model "{self.name}" at {urlsplit(self._url).hostname}'
        detail = self._error_text(error)
        if isinstance(error, errors.ModelQuotaExceededError) or status == 402 or _NO_QUOTA.search(full_text):
            return Halt(f"{who} has no quota left ({detail}). Add credit, and the same command goes on from here.")
        if (
            isinstance(error, errors.ModelAuthenticationError)
            or status in (401, 403)
            or "API key not valid" in full_text
        ):
            fix = f"Check {self._variable}" if self._variable else "Set api_key_env for it in metaevo.yaml"
            return Halt(f"{who} refused the key ({detail}). {fix}.")
        if isinstance(error, errors.ModelNotFoundError) or status == 404:
            return Halt(f"{who} was not found ({detail}). Check its model and base_url in metaevo.yaml.")
        if status == 429:
            return TransientError(
                f"{who} is rate-limited ({detail}).", getattr(error, "retry_after", None), rate_limited=True
            )
        if isinstance(error, errors.ModelContextWindowExceededError) or (status and _TOO_LONG.search(full_text)):
            return Failure("context_length", f'the prompt is too long for the model "{self.name}": {detail}')
        if isinstance(error, errors.UserError) or (400 <= status < 500 and status not in (408, 409)):
            return Halt(f"{who} refused the request ({detail}).")
        if isinstance(error, errors.ModelConnectionError):
            return TransientError(
                f"{who} could not be reached ({detail}).", billed=error.phase not in ("connect", "pool")
            )
        if status:
            detail = f"HTTP {status}: {detail}"
        return TransientError(f"{who} gave no usable reply ({detail}).")


@functools.cache
def _connect(provider: str, model: str, url: str, key: str) -> Model:
    """Return one client for the whole process, so that connections are reused. The SDKs' own retries are off.

    The setting `max_retries` would do that by copying the client, and each copy looks up its platform in a thread.
    """
    if provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        # This API wants a limit. The default, the model's own maximum, would turn every call into a stream.
        anthropic = AnthropicProvider(api_key=key, base_url=url)
        anthropic.client.max_retries = 0
        return AnthropicModel(model, provider=anthropic, settings={"max_tokens": 4096})
    if provider == "gemini":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(model, provider=GoogleProvider(api_key=key, base_url=url), settings={"max_retries": 0})
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    # Many compatible servers ignore max_completion_tokens, and the spend cap relies on the limit.
    official = (urlsplit(url).hostname or "").endswith((".openai.com", ".azure.com"))
    # pydantic-ai would keep the text of a <think> part that is cut off, so the tags are left for our client to strip.
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=official, thinking_tags=("\0\1", "\1\0"))
    openai = OpenAIProvider(api_key=key, base_url=url)
    openai.client.max_retries = 0
    return OpenAIChatModel(model, provider=openai, profile=profile)


def _key_variable(name: str, entry: ModelEntry) -> str | None:
    """Return the variable that holds a model's key, if any. A provider's default key is sent to no other server."""
    variable = entry.api_key_env
    if not variable and not entry.base_url:
        variable = _DEFAULT_KEY_VARIABLES.get(entry.provider)
    if not variable:
        return None
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]+", key):
        problem = "holds characters that no key has" if key else "is not set"
        raise Halt(f'The model "{name}" takes its key from the environment variable {variable}, which {problem}.')
    return variable
