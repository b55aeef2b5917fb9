"""Builds the API's paths from names and ids, which may hold any character."""

from urllib.parse import quote


def route(*parts: str) -> str:
    """A path in which each part stays one segment."""
    return "".join("/" + quote(part, safe="").replace(".", "%2E") for part in parts)


def under(mind: str, *parts: str) -> str:
    return route("minds", mind, *parts)
