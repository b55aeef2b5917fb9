"""Reads English text into assertions, requests, inquiries and names, by rule."""

from noema_perception.decider.reading.claims import claim_of_fact
from noema_perception.decider.reading.reader import Reading, read

__all__ = ["Reading", "claim_of_fact", "read"]
