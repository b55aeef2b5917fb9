"""Finds what is open across minds, and puts the most urgent first."""
