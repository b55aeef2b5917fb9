from importlib.resources import files

from noema_core.postgres.migrations import Schema

SCHEMA = Schema("gateway", [files("noema_gateway") / "sql"])
