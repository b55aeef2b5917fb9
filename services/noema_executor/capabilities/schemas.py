"""Makes a parameter schema that someone else wrote fit to publish."""

import orjson
from jsonschema import Draft202012Validator, SchemaError

from noema_core.storable import storable
from noema_core.values import Json

_MOST_BYTES = 16 * 1024
_COMBINERS = {"$ref", "allOf", "anyOf", "oneOf"}


def closed_schema(given: Json) -> Json:
    """One that refuses unknown parameters. Raises ValueError if policy could not apply it."""
    schema: Json = storable(given, lenient=True)
    if len(orjson.dumps(schema)) > _MOST_BYTES:
        raise ValueError("its parameter schema is over 16 KiB")
    for keyword in ("$schema", "additionalProperties"):
        schema.pop(keyword, None)
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError:
        raise ValueError("its parameter schema is not valid JSON Schema 2020-12") from None
    closer = "unevaluatedProperties" if _COMBINERS & set(schema) else "additionalProperties"
    return schema | {"type": "object", closer: False}
