"""The bridge under its own name."""

from noesis.bridge import PRISMBridge

__all__ = ["PRISMBridge"]
