"""Responsibilities, and the incidents that they open."""
