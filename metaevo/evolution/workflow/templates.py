"""Prompts and conditions, in Jinja's sandbox. Values are inserted as text and never rendered again."""

import functools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from metaevo.core.failures import Failure
from metaevo.evolution.as_text import as_text

if TYPE_CHECKING:
    from jinja2 import Environment


@functools.cache
def _sandbox() -> "Environment":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    return ImmutableSandboxedEnvironment(
        undefined=StrictUndefined,
        finalize=as_text,
        keep_trailing_newline=True,
        comment_start_string="\0{#",  # prompts have no comments, so "{#" stays text
    )


@functools.lru_cache(1024)
def _template(source: str) -> Callable[..., str]:
    return _sandbox().from_string(source).render


@functools.lru_cache(1024)
def _expression(source: str) -> Callable[..., Any]:
    return _sandbox().compile_expression(source)


def render(source: str, scope: Mapping[str, Any]) -> str:
    return str(_apply(_template, source, scope)) if "{" in source else source


def evaluate(source: str, scope: Mapping[str, Any]) -> Any:
    return _apply(_expression, without_braces(source), scope)


def without_braces(expression: str) -> str:
    """People write conditions with and without braces."""
    return expression.strip().removeprefix("{{").removesuffix("}}")


def _apply(compiled: Callable[[str], Callable[..., Any]], source: str, scope: Mapping[str, Any]) -> Any:
    try:
        return compiled(source)(scope)
    except Exception as error:  # a template may raise whatever its filters and operators do
        raise Failure("template", f"{type(error).__name__}: {error}") from None


def placeholders(source: str) -> set[str]:
    """The names that a template reads. Raises ValueError when it is not a template."""
    if "{" not in source:
        return set()
    from jinja2 import TemplateError, meta

    try:
        return meta.find_undeclared_variables(_sandbox().parse(source))
    except TemplateError as error:
        raise ValueError(error.message) from None
