"""Reads what a person forbids or commands: holds, lifts, silences, acknowledgements, a pause."""
