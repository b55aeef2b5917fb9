"""Finding memories: an index for each mind, which follows the read model."""

from noema_cognition.recall.finding import Found, Recall
from noema_cognition.recall.rows import Select
from noema_cognition.recall.vectors import Vectors, open_vectors

__all__ = ["Found", "Recall", "Select", "Vectors", "open_vectors"]
