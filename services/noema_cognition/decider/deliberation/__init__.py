"""Language models inside a mind. A model words and proposes, and holds no authority."""
