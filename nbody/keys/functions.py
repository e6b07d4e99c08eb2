"""Keys that take a user's Python function. A run file keeps only its name."""

from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from nbody.keys.shapes import Shape
from nbody.keys.text import quote
from nbody.keys.values import one_of_these


def _function(value: Any) -> Any:
    if not callable(value):
        raise ValueError(
            f"must be a Python function, not {quote(value)}; files never hold code, so a "
            "function is given from Python"
        )
    return value


def name_of(function: Any) -> str:
    return str(getattr(function, "__name__", "function"))


Function = Annotated[Any, PlainValidator(_function), PlainSerializer(name_of)]


def function_or(*words: str) -> tuple[Any, ...]:
    """To unpack into the annotation of a key that takes one of those words, or a function."""
    return (
        PlainValidator(lambda value: value if callable(value) else one_of_these(value, words)),
        PlainSerializer(lambda value: {"function": name_of(value)} if callable(value) else value),
        Shape({"enum": list(words)}),
    )
