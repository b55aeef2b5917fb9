"""The only service that acts on the world."""
