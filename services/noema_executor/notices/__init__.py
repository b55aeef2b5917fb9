"""Carries notices to the webhooks that the settings name."""
