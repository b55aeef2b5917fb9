"""Plans as data: how means become steps, and what every plan must pass."""
