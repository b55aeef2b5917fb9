"""What operators are told, and when. No rule, commitment or pause holds a notice back."""
