"""Holds beliefs, attends, and tests predictions."""
