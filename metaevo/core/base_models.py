"""The bases of every model, and validation errors as sentences."""

from collections.abc import Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from metaevo.core.errors import did_you_mean

FieldPath = tuple[str | int, ...]
M = TypeVar("M", bound=BaseModel)


_IN_WORDS: dict[str, str] = {}


def described_pattern(pattern: str, words: str) -> str:
    """A field's `pattern`, with what an error should say in its place."""
    _IN_WORDS[pattern] = words
    return pattern


NOT_BLANK = described_pattern(r"\S", "more than spaces")


class StrictModel(BaseModel):
    """What people write. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)


class Options(StrictModel):
    """What an operation takes. On the command line, required fields are the arguments and all others are flags."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        fields = cls.model_fields
        for name in [name for name, field in fields.items() if not field.is_required()]:
            fields[name] = fields.pop(name)
            fields[name].kw_only = True


class Record(BaseModel):
    """What happened: a stored record or an operation's result."""

    model_config = ConfigDict(defer_build=True)


class FieldError(ValueError):
    """Raised by a validator to point below its own model, so that the error gets the right line."""

    def __init__(self, place: FieldPath, message: str) -> None:
        super().__init__(message)
        self.place = place


def explain_error(error: ValidationError, model: type[BaseModel] = Record) -> tuple[FieldPath, str]:
    """The most telling problem: where it is, and a sentence about it."""
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    place, cause = problem["loc"], problem.get("ctx", {}).get("error")
    name = ".".join(str(step) for step in place if isinstance(step, str) and "[" not in step) or "the file"
    if isinstance(cause, FieldError):
        return place + cause.place, str(cause)
    if problem["type"] == "extra_forbidden":
        return place, f'unknown key "{place[-1]}".{did_you_mean(place[-1], _keys_at(model, place[:-1]))}'
    if problem["type"] == "missing":
        return place, f'"{name}" is missing.'
    if cause is not None:
        return place, f"{name}: {cause}" if place else str(cause)
    wanted = "should be a mapping of keys to values" if problem["type"] in ("model_type", "dict_type") else None
    if words := _IN_WORDS.get(problem.get("ctx", {}).get("pattern", "")):
        wanted = f"should be {words}"
    wanted = wanted or problem["msg"].removeprefix("Input ").rstrip(".")
    return place, f"{name} is {repr(problem['input'])[:80]}: {wanted[0].lower()}{wanted[1:]}."


def _keys_at(model: type[BaseModel], place: Sequence[str | int]) -> list[str]:
    models = [model]
    for step in place:
        fields = [each.model_fields[step] for each in models if step in each.model_fields]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return [field.alias or name for each in models for name, field in each.model_fields.items()]


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for inner in get_args(annotation) for model in _models_in(inner)]
