"""The log: commits, how they are encoded and sealed, and JetStream."""
