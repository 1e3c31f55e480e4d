"""Stored summaries of the facts: choosing, building and refreshing them."""
