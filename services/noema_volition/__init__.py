"""Wants, intends, commits and plans. None of that is authority."""
