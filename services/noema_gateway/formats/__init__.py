"""What other systems send, read into observations."""
