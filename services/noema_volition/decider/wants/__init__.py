"""What pulls at a mind. A want fades, and is no authority."""
