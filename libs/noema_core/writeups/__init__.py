"""The post-mortem and the hand-over report, as Markdown."""
