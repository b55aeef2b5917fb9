"""Each route, described once for both clients."""
