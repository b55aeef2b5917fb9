"""Keeps the catalogue of minds, the timeline, the second copy of the log, and the feed."""
