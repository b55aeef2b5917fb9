"""Puts volition's records into words, to answer the questions that cognition passes on."""
