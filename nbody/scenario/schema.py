"""The JSON Schema of scenarios, worked out from the sections that validate them.

It knows the keys and the form of their values. Units, ranges and names are for `nbody check`.
"""

import types
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BeforeValidator
from pydantic.fields import FieldInfo

from nbody.keys.section import ByKind, Section
from nbody.keys.shapes import Schema, Shape, either, list_of
from nbody.keys.values import OneOf
from nbody.scenario.resolve import ModeKeys

# Their defaults depend on the rest of the scenario, so an editor must not fill one in.
_WORKED_OUT = "G", "seed", "method"


def json_schema(modes: Sequence[ModeKeys]) -> Schema:
    """The first mode is the default."""
    definitions, names = {}, [mode.name for mode in modes]
    for mode, name in zip(modes, names, strict=True):
        definitions[f"{name}_entry"] = _entry(mode)
        definitions[name] = _section(mode.settings, mode={"enum": names}, **_bodies(name))
    schema: Schema
    schema, *others = ({"$ref": f"#/definitions/{name}"} for name in names)
    for name, other in zip(names[1:], others, strict=True):
        schema = {"if": _has("mode", {"const": name}), "then": other, "else": schema}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "nbody scenario",
        "type": "object",
        **schema,
        "definitions": definitions,
    }


def _bodies(mode: str) -> dict[str, Schema]:
    return {"bodies": list_of({"$ref": f"#/definitions/{mode}_entry"})}


def _has(key: str, value: Schema | None = None) -> Schema:
    return {"required": [key], "properties": {key: value or {}}}


def _by_key(key: str, kinds: Mapping[str, type[Section]]) -> Schema:
    """With `if`, an editor reports the fault in the kind meant, not in every kind."""
    cases = [
        {"if": _has(key, {"const": name}), "then": _section(kind, **{key: {"const": name}})}
        for name, kind in kinds.items()
    ]
    return {"type": "object", **_has(key, {"enum": list(kinds)}), "allOf": cases}


def _entry(mode: ModeKeys) -> Schema:
    """Told apart by their markers, in the order in which the kinds are asked."""
    kinds = mode.entries[::-1]
    schema = either(*(_section(kind) for kind in kinds if not kind.marker))
    for marker, kind in {kind.marker: kind for kind in kinds if kind.marker}.items():
        titled = {k.title: k for k in mode.entries if k.marker == marker and k.title}
        nested = _bodies(mode.name) if "bodies" in kind.model_fields else {}
        section = _by_key(marker, titled) if titled else _section(kind, **nested)
        schema = {"if": _has(marker), "then": section, "else": schema}
    return {"type": "object", **schema}


def _section(section: type[Section], /, **overruled: Schema) -> Schema:
    fields = section.model_fields
    required = [key for key, field in fields.items() if field.is_required()]
    return {
        "type": "object" if required else ["object", "null"],
        "properties": {key: _field(field, key) for key, field in fields.items()} | overruled,
        "required": required,
        "additionalProperties": False,
    }


def _field(field: FieldInfo, key: str = "") -> Schema:
    schema = _value(field.annotation, field.metadata)
    has_plain_default = isinstance(field.default, str | float | int) and key not in _WORKED_OUT
    return {**schema, "default": field.default} if has_plain_default else schema


def _value(annotation: Any, notes: list[Any]) -> Schema:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _value(arguments[0], [*arguments[1:], *notes])
    for note in reversed(notes):
        check = getattr(note, "func", None)
        if isinstance(note, Shape):
            return note.schema
        if isinstance(check, OneOf):
            return {"enum": list(check.choices)}
        if isinstance(check, ByKind):
            return _by_key("kind", check.kinds)
    if origin in (Union, types.UnionType):
        return _value(arguments[0], notes)  # the other is None, which means left out
    has_short_form = any(isinstance(note, BeforeValidator) for note in notes)
    if isinstance(annotation, type) and issubclass(annotation, Section):
        # The short form is the value of the first key.
        first = _field(next(iter(annotation.model_fields.values())))
        return either(first, _section(annotation)) if has_short_form else _section(annotation)
    if origin is list and arguments[0] is not str:
        item = _value(arguments[0], [])
        # Besides the check that it is a list, there is one that lets a lone item do.
        return either(list_of(item), item) if len(notes) > 1 else list_of(item)
    return {}
