"""Matches sentences by meaning with the labelled examples in `examples/`."""
