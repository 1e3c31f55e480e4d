"""Iceberg cubes, and the gradients between their cells."""
