"""Cube queries, their planner, and the aggregates that speed them up."""
