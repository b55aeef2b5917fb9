"""Erases content from a log that cannot be changed, by destroying its keys."""
