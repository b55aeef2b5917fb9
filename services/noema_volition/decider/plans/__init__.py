"""Making plans and carrying them out."""
