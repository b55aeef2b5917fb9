"""The console: pages drawn on the server, which reach minds only by calling the API."""
