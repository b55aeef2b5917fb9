"""Replies, built from records and citing them."""
