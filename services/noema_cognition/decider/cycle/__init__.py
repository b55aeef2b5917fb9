"""What a mind attends to, how it feels about it, and what it does when left alone."""
