"""PostgreSQL: read models, the vault's keys, and migrations."""
