"""From a want to an intention, and on to its end."""
