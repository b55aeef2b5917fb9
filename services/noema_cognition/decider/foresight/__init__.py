"""What a mind expects and works towards."""
