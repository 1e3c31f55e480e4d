"""Checking a model against its sources, for `starlode check` and before a load builds anything."""
