"""A JSON schema as Anthropic enforces one: closed objects, and bounds told in words."""

import json
from typing import Any

_UNENFORCED = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
)
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")


def strict_schema(schema: Any) -> Any:
    if isinstance(schema, list):
        return [strict_schema(alternative) for alternative in schema]
    if not isinstance(schema, dict):
        return schema
    strict: dict[str, Any] = {}
    told = {}
    for keyword, value in schema.items():
        if _is_unenforced(keyword, value):
            told[keyword] = value
        elif keyword in ("properties", "$defs", "definitions") and isinstance(value, dict):
            strict[keyword] = {name: strict_schema(inner) for name, inner in value.items()}
        elif keyword in ("items", "prefixItems", "anyOf", "allOf", "oneOf"):
            strict["anyOf" if keyword == "oneOf" else keyword] = strict_schema(value)
        else:
            strict[keyword] = value
    # One that holds only free keys is left for the provider to refuse, since closing it would change it.
    if strict.get("properties") and strict.get("additionalProperties") is True:
        del strict["additionalProperties"]
    if "properties" in strict or strict.get("type") == "object":
        strict.setdefault("additionalProperties", False)
    if told:
        strict["description"] = f"{strict.get('description', '')} {json.dumps(told)}".strip()
    return strict


def _is_unenforced(keyword: str, value: object) -> bool:
    return (
        keyword in _UNENFORCED
        or (keyword == "minItems" and value not in (0, 1))
        or (keyword == "format" and value not in _FORMATS)
    )
