"""Fits a JSON schema to what hosted providers can enforce."""

from noesis.providers.calls import Schema

# Anthropic and Azure answer 400 to these.
_BOUNDS = ("minLength", "maxLength", "minimum", "maximum", "minItems", "maxItems")


def for_hosted(schema: Schema) -> Schema:
    """A copy in which limits on size are only described, and every field is required."""
    fitted = {name: value for name, value in schema.items() if name not in _BOUNDS}
    if bounds := [f"{name} {schema[name]}" for name in _BOUNDS if name in schema]:
        fitted["description"] = f"{schema.get('description', '')} ({', '.join(bounds)})".strip()
    if "properties" in schema:
        fitted["properties"] = {k: for_hosted(v) for k, v in schema["properties"].items()}
        # OpenAI allows no optional field, and Anthropic few.
        fitted["required"] = list(schema["properties"])
    if "items" in schema:
        fitted["items"] = for_hosted(schema["items"])
    if "anyOf" in schema:
        fitted["anyOf"] = [for_hosted(each) for each in schema["anyOf"]]
    return fitted
