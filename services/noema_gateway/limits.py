"""How much one request may hold."""

KIB = 1024
MESSAGE_BYTES = 64 * KIB
DOCUMENT_BYTES = 10 * KIB * KIB
MOST_ITEMS = 1000
