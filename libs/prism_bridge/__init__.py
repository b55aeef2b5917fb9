"""The bridge under its own name."""
