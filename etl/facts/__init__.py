"""Bringing facts up to date."""
