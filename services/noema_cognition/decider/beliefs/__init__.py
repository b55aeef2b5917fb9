"""What the mind itself holds."""
