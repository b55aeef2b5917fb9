"""The way in: authenticates callers, stamps trust, and keeps no state of any mind."""
