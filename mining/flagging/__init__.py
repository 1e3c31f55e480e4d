"""Flagging unusual rows, members and cells."""
