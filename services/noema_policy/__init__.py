"""The only writer of authorisations."""
