"""What the cognition service shows, where that is more than a list of rows."""
