"""Reads observations."""
