"""What the executor can do."""
