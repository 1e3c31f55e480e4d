"""Bringing dimensions up to date."""
