"""Describing data: its profile, what sets a slice apart, and why a measure changed."""
