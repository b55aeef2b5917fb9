"""The routes of the console, by subject."""
