"""The skeleton that every service stands in: settings, connections, queries and shutdown."""
