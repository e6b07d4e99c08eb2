"""The base of every mapping in a scenario, and its validation with file and line."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from nbody.errors import Problem, ScenarioError
from nbody.scenario.document import Document, KeyPath
from nbody.scenario.text import parse_number, quote, suggestion


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _note_known_keys(cls, given: Any, info: ValidationInfo) -> Any:
        """Pydantic's error for an unknown key does not say which keys it was tried against."""
        if given is None:
            return {}
        if not isinstance(given, Mapping):
            keys = ", ".join(cls.model_fields)
            raise ValueError(f"must be `key: value` pairs ({keys}), not {quote(given)}")
        if info.context is not None:
            for key in given.keys() - cls.model_fields.keys():
                info.context.setdefault(str(key), []).append(cls)
        return {str(key): value for key, value in given.items()}


def fault_in(key: str, cause: str) -> PydanticCustomError:
    """For a check across a section's keys to raise, pointing at one of them."""
    return PydanticCustomError("fault_in_key", "{cause}", {"key": key, "cause": cause})


S = TypeVar("S", bound=Section)


def validate(section: type[S], document: Document, path: KeyPath, given: Any) -> S:
    """Check the values found at `path`, and report all their problems at once."""
    sections_by_unknown_key: dict[str, list[type[Section]]] = {}
    try:
        return section.model_validate(given, context=sections_by_unknown_key)
    except ValidationError as error:
        problems: list[Problem] = []
        for details in error.errors(include_url=False):
            where, cause = _explain(details, sections_by_unknown_key)
            problems.append(document.problem((*path, *where), cause))
        raise ScenarioError(*_without_echoes(problems)) from None


def _explain(
    details: ErrorDetails, sections_by_unknown_key: dict[str, list[type[Section]]]
) -> tuple[KeyPath, str]:
    where, context = details["loc"], details.get("ctx", {})
    match details["type"]:
        case "missing":
            return where, "is required"
        case "extra_forbidden":
            key = str(where[-1])
            return where, _unknown_key(key, sections_by_unknown_key[key].pop(0))
        case "fault_in_key":
            return (*where, context["key"]), context["cause"]
        case _:
            return where, str(context.get("error", details["msg"]))


def _unknown_key(key: str, section: type[Section]) -> str:
    if parse_number(key) is not None:
        return "is not a key; write numbers with a decimal point and no commas, as in 1.5"
    if ":" in key or "=" in key:
        return "is not a key; write `key: value`, with a colon and then a space"
    return f"is not a key here; {suggestion(key, section.model_fields, 'keys')}"


def _without_echoes(problems: list[Problem]) -> list[Problem]:
    """Drop "`mass` is required" where "did you mean `mass`?" has said it already."""

    def is_echo(problem: Problem) -> bool:
        question = f"did you mean {(problem.key or '').rpartition('.')[2]!r}?"
        return problem.cause == "is required" and any(question in p.cause for p in problems)

    return [problem for problem in problems if not is_echo(problem)]
