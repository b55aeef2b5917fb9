"""Metrics, traces and probes. They hold names, ids and numbers, and never what anyone wrote."""
